#include "snapshot/snapshot.h"

#include "os/clock.h"
#include "os/files/proc.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/output.h"
#include "os/process/helper.h"
#include "os/thread.h"
#include "os/threads/background_thread.h"
#include "os/threads/service_thread.h"
#include "snapshot/perf_map.h"
#include "snapshot/profile.h"
#include "snapshot/scan/mapped.h"
#include "snapshot/scan/resident.h"
#include "snapshot/scan/withheld.h"
#include "snapshot/script_objects.h"
#include "track/blocks/live.h"
#include "track/core/intern.h"
#include "track/threads/numbers.h"
#include "track/threads/safepoint.h"

#include <limits.h>

/* What is measured as the world stops, and whether the process could be copied. */
struct timing {
    uint64_t resident_bytes, stopped_at_ns;
    int copy_error; /* 0 in the copy */
    struct residence residence;
    struct resident_files files;
    struct withheld withheld;
};

static void describe_process(struct builder *builder) {
    struct snapshot_process *process = &builder->process;
    char buffer[PATH_MAX];
    builder_describe(builder);
    process->taken_ns = os_wall_clock_ns();
    proc_program_path(buffer, sizeof buffer);
    process->program = tables_text(&builder->tables, buffer);
    proc_command_line(buffer, sizeof buffer);
    process->command_line = tables_text(&builder->tables, buffer);
    if (builder->job->at_exit)
        process->traits |= SNAPSHOT_AT_EXIT |
                           (options.leak_check == LEAK_CHECK_LOST ? SNAPSHOT_LEAKS_ARE_LOST : 0);
}

/* Other threads may create and destroy heaps meanwhile. */
static void add_heaps(struct tables *tables) {
    for (uint32_t number = 1; number < heap_numbers_used(); number++) {
        struct heap *heap = heap_numbered(number);
        struct heap_usage usage;
        if (heap) heap_get_usage(heap, &usage);
        if (heap) tables_add_heap(tables, number, &usage);
    }
}

static void describe_game(struct builder *builder, const struct timing *timing) {
    describe_process(builder);
    builder->process.resident_bytes = timing->resident_bytes;
    builder_write_flags_and_tags(builder);
    add_heaps(&builder->tables);
}

static void write_heap(struct builder *builder, int copy_error) {
    if (!copy_error && !heap_read_caches(&builder->heap)) builder->writer.error = ENOMEM;
    if (!copy_error) return builder_write_heap(builder, NULL);
    char buffer[128];
    struct text why = text_in(buffer, sizeof buffer);
    text_add(&why, "the process could not be copied: %s", os_error_text(copy_error));
    heap_pause_and_flush(TRACKED_PARTITIONS);
    builder_write_heap(builder, buffer);
    heap_resume();
}

static int finish(struct builder *builder, struct own_subject *own, bool is_in_copy) {
    perf_map_label_frames(builder, is_in_copy);
    own_subject_end(own);
    return builder_finish(builder);
}

static int write_snapshot(const struct snapshot_job *job, int file, const struct timing *timing) {
    uint64_t copied_at_ns = os_now_ns();
    struct own_subject own;
    struct builder builder;
    struct writer *writer = &builder.writer;
    own_subject_start(&own, job);
    builder_start(&builder, &own.subject, job, file);
    describe_game(&builder, timing);
    builder_add_notes(&builder, job->notes, job->note_classes, job->note_count);
    bool is_whole = !(job->flags & CONTROL_ONLY_UNFLAGGED);
    if (is_whole && !timing->copy_error)
        resident_write(&own.subject, &timing->files, timing->withheld.missing_bytes, writer,
                       &builder.tables);
    if (is_whole) mapped_write(writer, &builder.tables);
    if (is_whole || job->flags & CONTROL_RECENT_ACCOUNTS)
        profile_write(timing->residence, !is_whole, writer, &builder.tables);
    write_heap(&builder, timing->copy_error);
    if (builder.process.traits & SNAPSHOT_HAS_GRAPH && snapshot_was_tracked(&builder.process))
        script_objects_write(&builder);
    builder.process.pause_ns =
        (timing->copy_error ? os_now_ns() : copied_at_ns) - timing->stopped_at_ns;
    return finish(&builder, &own, !timing->copy_error);
}

struct listing {
    uint64_t flag;
    struct array blocks;
};

static void list_if_unflagged(const struct block *block, void *context) {
    struct listing *listing = context;
    if (block_is_unflagged(block, listing->flag)) array_append(&listing->blocks, block, 1);
}

/* Faults the list's memory in while the game still runs. */
static void prepare_list(struct array *blocks) {
    struct block_totals totals;
    blocks_get_totals(&totals);
    uint64_t since_flag = totals.allocations - flag_allocations_before();
    size_t most = since_flag < totals.live_blocks ? since_flag : totals.live_blocks;
    if (most && array_reserve(blocks, most + most / 16))
        os_prefault(blocks->items, align_down(most * blocks->item_size, os_page_size()));
}

/* Also cuts the allocation numbers, so that a later snapshot can tell by a block's number whether
 * it is newer than this snapshot. */
static bool stop_game(void) {
    if (!stop_the_world()) return false;
    numbers_cut();
    return true;
}

/* Only the headers are read with the world stopped: sites and stacks never change. */
static int write_from_list(const struct snapshot_job *job, int file, struct timing *timing) {
    if (thread_is_interrupted()) return EDEADLK;
    struct own_subject own;
    struct builder builder;
    struct listing listing = {.blocks = ARRAY_OF(struct block)};
    prepare_list(&listing.blocks);
    own_subject_start(&own, job);
    builder_start(&builder, &own.subject, job, file);
    timing->stopped_at_ns = os_now_ns();
    stop_game();
    describe_game(&builder, timing);
    listing.flag = builder.process.flag;
    blocks_each(false, list_if_unflagged, &listing);
    resume_the_world();
    builder.process.pause_ns = os_now_ns() - timing->stopped_at_ns;

    builder_write_list(&builder, &listing.blocks);
    array_release(&listing.blocks);
    return finish(&builder, &own, false);
}

/* Listing a block costs about as much as copying one page-table entry. And after a copy, the game
 * takes a fault on every OS page that it writes. */
static bool listing_is_quicker(const struct snapshot_job *job, uint64_t resident_bytes) {
    struct block_totals totals;
    blocks_get_totals(&totals);
    return job->flags == CONTROL_ONLY_UNFLAGGED &&
           totals.live_blocks <= resident_bytes / os_page_size();
}

static bool some_threads_are_unseen(const struct snapshot_job *job) {
    size_t live = proc_live_threads(job->game_in_proc);
    size_t seen =
        1 + job->threads.count + service_threads_other_than(job->caller) + !!background_thread_id();
    return live == 0 || live > seen;
}

static int write_in_copy(struct snapshot_job *job, int file, struct timing *timing) {
    withheld_restore(&timing->withheld);
    job->memory_unseen = timing->withheld.is_incomplete;
    return write_snapshot(job, file, timing);
}

static int write_from_copy(struct snapshot_job *job, int file, struct timing *timing) {
    timing->withheld.only_heap = job->flags & CONTROL_ONLY_UNFLAGGED;
    bool withholds = withheld_exists(timing->withheld.only_heap);
    timing->stopped_at_ns = os_now_ns();
    bool is_stopped_already = os_holds_every_lock();
    if (!is_stopped_already && !stop_game()) return EDEADLK;
    if (job->on_stopped) job->on_stopped(job);
    if (job->flags & CONTROL_SCAN) job->threads_unseen |= some_threads_are_unseen(job);
    if (withholds) withheld_read(&timing->withheld);
    pid_t copy = helper_fork(file);
    if (copy == 0) helper_exit(write_in_copy(job, file, timing));
    timing->copy_error = copy < 0 ? errno : 0;
    if (job->on_copied) job->on_copied(job);
    int error = copy < 0 ? write_snapshot(job, file, timing) : 0;
    if (!is_stopped_already) resume_the_world();
    if (withholds) withheld_release(&timing->withheld);
    return copy < 0 ? error : helper_wait(copy);
}

int snapshot_take(struct snapshot_job *job, int file) {
    struct timing timing = {.resident_bytes = proc_resident_bytes()};
    if (listing_is_quicker(job, timing.resident_bytes)) return write_from_list(job, file, &timing);
    if (job->flags & CONTROL_ONLY_UNFLAGGED) return write_from_copy(job, file, &timing);
    timing.residence = profile_measure();
    resident_measure_files(&timing.files);
    int error = write_from_copy(job, file, &timing);
    resident_release_files(&timing.files);
    return error;
}

int snapshot_summarise(int file) {
    struct notes_snapshot summary;
    notes_snapshot_start(&summary, file);
    add_heaps(&summary.builder.tables);
    if (!thread_is_interrupted()) {
        os_lock(&tables_lock);
        builder_write_flags_and_tags(&summary.builder);
        os_unlock(&tables_lock);
    }
    return notes_snapshot_finish(&summary);
}

void notes_snapshot_start(struct notes_snapshot *notes, int file) {
    notes->job = (struct snapshot_job){.game = os_process_id()};
    own_subject_start(&notes->own, &notes->job);
    builder_start(&notes->builder, &notes->own.subject, &notes->job, file);
}

void notes_snapshot_add(const struct note *lines, size_t count, void *notes) {
    builder_add_notes(&((struct notes_snapshot *)notes)->builder, lines, NULL, count);
}

int notes_snapshot_finish(struct notes_snapshot *notes) {
    describe_process(&notes->builder);
    return finish(&notes->builder, &notes->own, false);
}
