#include "snapshot/snapshot.h"

#include "config/options.h"
#include "config/process_tree.h"
#include "heap/inspect.h"
#include "os/clock.h"
#include "os/files/proc.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/process/helper.h"
#include "os/thread.h"
#include "os/threads/background_thread.h"
#include "os/threads/service_thread.h"
#include "snapshot/profile.h"
#include "snapshot/scan.h"
#include "snapshot/scan/mapped.h"
#include "snapshot/scan/resident.h"
#include "snapshot/scan/withheld.h"
#include "track/blocks/live.h"
#include "track/blocks/registry.h"
#include "track/core/flag.h"
#include "track/core/intern.h"
#include "track/core/level.h"
#include "track/core/tag.h"
#include "track/hooks/probes.h"
#include "track/threads/numbers.h"
#include "track/threads/safepoint.h"

#include <elf.h>
#include <limits.h>
#include <link.h>
#include <sumac/probe.h>

extern HIDDEN const ElfW(Ehdr) __ehdr_start;

struct builder {
    const struct snapshot_job *job;
    struct writer writer;
    struct tables tables;
    struct snapshot_process process;
    struct array families; /* a snapshot_preview for each resource */
};

static void builder_start(struct builder *builder, const struct snapshot_job *job, int file) {
    builder->job = job;
    builder->families = ARRAY_OF(struct snapshot_preview);
    writer_start(&builder->writer, file);
    tables_start(&builder->tables);
}

static int builder_finish(struct builder *builder) {
    writer_begin_section(&builder->writer, SNAPSHOT_PROCESS, sizeof builder->process);
    writer_add(&builder->writer, &builder->process, 1);
    writer_end_section(&builder->writer);
    tables_write(&builder->tables, &builder->writer);
    array_release(&builder->families);
    return writer_finish(&builder->writer);
}

static struct snapshot_process describe_process(struct tables *tables, pid_t game) {
    uint64_t given = numbers_given(), last = numbers_last();
    struct level_history history = level_history();
    struct snapshot_process process = {
        .traits = (history.started_late ? SNAPSHOT_STARTED_LATE : 0) |
                  (stack_any_is_cut() ? SNAPSHOT_HAS_CUT_STACKS : 0) |
                  (probes_announced() & SUMAC_PROBE_GPU ? SNAPSHOT_SEES_GPU : 0) |
                  (probes_announced() & SUMAC_PROBE_SCRIPT ? SNAPSHOT_SEES_SCRIPTS : 0),
        .levels_so_far = history.so_far,
        .levels_since_flag = history.since_flag,
        .sample_interval = options.sample_interval,
        .started_ns = process_started_ns(),
        .taken_ns = os_wall_clock_ns(),
        .allocations = last,
        .unused_numbers = last > given ? last - given : 0,
        .flag = flag_last_number(),
        .pid = game,
        .pointer_size = sizeof(void *),
        .machine = __ehdr_start.e_machine,
        .release = tables_text(tables, SUMAC_BUILD_VERSION),
        .skip = tables_text(tables, options.skip),
    };
    char buffer[PATH_MAX];
    proc_program_path(buffer, sizeof buffer);
    process.program = tables_text(tables, buffer);
    proc_command_line(buffer, sizeof buffer);
    process.command_line = tables_text(tables, buffer);
    if (*options.suppressions) {
        struct text path = text_in(buffer, sizeof buffer);
        process_add_absolute_path(&path, options.suppressions);
        process.suppressions = tables_text(tables, buffer);
    }
    return process;
}

static void write_span(const struct heap_span *span, void *context) {
    static const uint32_t kinds[] = {[HEAP_SPAN_FREE] = SNAPSHOT_SPAN_FREE,
                                     [HEAP_SPAN_SLAB] = SNAPSHOT_SPAN_SLAB,
                                     [HEAP_SPAN_LARGE] = SNAPSHOT_SPAN_LARGE};
    struct builder *builder = context;
    struct snapshot_span record = {
        .page = (uintptr_t)span->page_start,
        .address = (uintptr_t)span->start,
        .size = span->size,
        .live_bytes = span->live_bytes,
        .resident_bytes = span->resident_bytes,
        .kind = kinds[span->kind],
        .block_size = span->kind == HEAP_SPAN_SLAB ? span->block_size : 0,
    };
    builder->process.mapped_bytes += span->size;
    writer_add(&builder->writer, &record, 1);
}

/* A resource has no contents, so its preview says what it is. A GPU object's site says that, and
 * its preview is its label, which a list of blocks does not have. */
static void note_family(struct builder *builder, const struct block *block) {
    char buffer[128];
    struct text name = text_in(buffer, sizeof buffer);
    if (!block->is_gpu)
        text_add(&name, "%s %llu", block->family, (unsigned long long)block->address);
    else if (!(builder->job->flags & CONTROL_ONLY_UNFLAGGED))
        text_add(&name, "%s", registry_label(block) ?: "");
    struct snapshot_preview preview = {.block = builder->writer.section.count,
                                       .text = tables_text(&builder->tables, buffer)};
    if (name.length) array_append(&builder->families, &preview, 1);
}

static void write_block(const struct block *block, void *context) {
    static const uint8_t kinds[] = {[TRACK_MALLOC] = SNAPSHOT_MALLOC,
                                    [TRACK_NEW] = SNAPSHOT_NEW,
                                    [TRACK_NEW_ARRAY] = SNAPSHOT_NEW_ARRAY};
    static const uint8_t states[] = {[BLOCK_LIVE] = SNAPSHOT_LIVE,
                                     [BLOCK_FOREVER] = SNAPSHOT_FOREVER,
                                     [BLOCK_INTERNAL] = SNAPSHOT_INTERNAL,
                                     [BLOCK_UNTRACKED] = SNAPSHOT_UNTRACKED};
    struct builder *builder = context;
    bool only_unflagged = builder->job->flags & CONTROL_ONLY_UNFLAGGED;
    if (only_unflagged && !block_is_unflagged(block, builder->process.flag)) return;
    struct snapshot_block record = {
        .address = block->address,
        .size = block->size,
        .number = block->number,
        .ordinal = block->ordinal,
        .site = block->state == BLOCK_UNTRACKED ? SNAPSHOT_NONE
                                                : tables_site(&builder->tables, block->site),
        .tag = block->tag && block->tag < tag_count() ? block->tag - 1u : SNAPSHOT_NONE,
        .first_word = SNAPSHOT_NONE,
        .kind = block->registered || block->family ? SNAPSHOT_REGISTERED : kinds[block->kind],
        .state = states[block->state],
        .resized = block->resized,
        .sampled = block->sampled,
        .heap = tables_heap(&builder->tables, block->heap),
    };
    if (block->family) note_family(builder, block);
    writer_add(&builder->writer, &record, 1);
}

static uint32_t traits_of(const struct snapshot_job *job) {
    return (job->at_exit ? SNAPSHOT_AT_EXIT : 0) |
           (job->at_exit && options.leak_check == LEAK_CHECK_LOST ? SNAPSHOT_LEAKS_ARE_LOST : 0) |
           (job->flags & CONTROL_ONLY_UNFLAGGED ? SNAPSHOT_ONLY_UNFLAGGED : 0) |
           (job->flags & CONTROL_CONTENTS ? SNAPSHOT_HAS_CONTENTS : 0);
}

/* What is measured as the world stops, and whether the process could be copied. */
struct timing {
    uint64_t resident_bytes, stopped_at_ns;
    int copy_error; /* 0 in the copy */
    struct residence residence;
    struct resident_files files;
    struct withheld withheld;
};

static void describe_game(struct builder *builder, const struct timing *timing) {
    builder->process = describe_process(&builder->tables, builder->job->game);
    builder->process.traits |= traits_of(builder->job);
    builder->process.resident_bytes = timing->resident_bytes;
    profile_write_flags_and_tags(&builder->writer, &builder->tables);
    tables_add_heaps(&builder->tables);
}

static uint32_t first_word_of(const struct note_class *class, struct tables *tables) {
    return class->is_global ? scan_place_of(class->object.start, tables)
                            : scan_class_of(class->object, tables);
}

static void add_notes(struct array *records, struct tables *tables, const struct note *lines,
                      const struct note_class *classes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct snapshot_note note = {
            .text = tables_text(tables, lines[i].text),
            .site = lines[i].site ? tables_site(tables, lines[i].site) : SNAPSHOT_NONE,
            .opens = i == 0,
            .first_word = classes ? first_word_of(&classes[i], tables) : SNAPSHOT_NONE,
            .is_global = classes && classes[i].is_global,
        };
        if (note.first_word != SNAPSHOT_NONE)
            note.class_words = tables_text(tables, classes[i].words);
        array_append(records, &note, 1);
    }
}

static void write_notes(struct builder *builder) {
    struct array records = ARRAY_OF(struct snapshot_note);
    add_notes(&records, &builder->tables, builder->job->notes, builder->job->note_classes,
              builder->job->note_count);
    if (records.count) writer_add_section(&builder->writer, SNAPSHOT_NOTES, &records);
    array_release(&records);
}

static int write_snapshot(const struct snapshot_job *job, int file, const struct timing *timing) {
    uint64_t copied_at_ns = os_now_ns();
    struct builder builder;
    struct writer *writer = &builder.writer;
    builder_start(&builder, job, file);
    describe_game(&builder, timing);
    write_notes(&builder);
    bool is_whole = !(job->flags & CONTROL_ONLY_UNFLAGGED);
    if (is_whole && !timing->copy_error)
        resident_write(&timing->files, timing->withheld.missing_bytes, writer, &builder.tables);
    if (is_whole) mapped_write(writer, &builder.tables);
    if (is_whole || job->flags & CONTROL_RECENT_ACCOUNTS)
        profile_write(timing->residence, !is_whole, writer, &builder.tables);

    writer_begin_section(writer, SNAPSHOT_SPANS, sizeof(struct snapshot_span));
    heap_each_span(timing->copy_error ? TRACKED_PARTITIONS : ALL_PARTITIONS, write_span, &builder);
    writer_end_section(writer);
    writer_begin_section(writer, SNAPSHOT_BLOCKS, sizeof(struct snapshot_block));
    blocks_each(scan_needs_untracked(job, timing->copy_error), write_block, &builder);
    writer_end_section(writer);

    if (!writer->error)
        scan_blocks(job, timing->copy_error, writer, &builder.tables, &builder.process,
                    &builder.families);
    builder.process.pause_ns =
        (timing->copy_error ? os_now_ns() : copied_at_ns) - timing->stopped_at_ns;
    return builder_finish(&builder);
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

/* A later snapshot tells the blocks that are newer than this one by their numbers. */
static bool stop_game(void) {
    if (!stop_the_world()) return false;
    numbers_cut();
    return true;
}

/* Only the headers are read with the world stopped: sites and stacks never change. */
static int write_from_list(const struct snapshot_job *job, int file, struct timing *timing) {
    if (thread_is_interrupted()) return EDEADLK;
    struct builder builder;
    struct listing listing = {.blocks = ARRAY_OF(struct block)};
    prepare_list(&listing.blocks);
    builder_start(&builder, job, file);
    timing->stopped_at_ns = os_now_ns();
    stop_game();
    describe_game(&builder, timing);
    listing.flag = builder.process.flag;
    blocks_each(false, list_if_unflagged, &listing);
    resume_the_world();
    builder.process.pause_ns = os_now_ns() - timing->stopped_at_ns;

    writer_begin_section(&builder.writer, SNAPSHOT_BLOCKS, sizeof(struct snapshot_block));
    ARRAY_EACH (const struct block, block, &listing.blocks) {
        write_block(block, &builder);
    }
    writer_end_section(&builder.writer);
    writer_add_section(&builder.writer, SNAPSHOT_PREVIEWS, &builder.families);
    if (listing.blocks.failed) builder.writer.error = ENOMEM;
    array_release(&listing.blocks);
    return builder_finish(&builder);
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
    struct builder builder;
    builder_start(&builder, NULL, file);
    builder.process = describe_process(&builder.tables, os_process_id());
    tables_add_heaps(&builder.tables);
    if (!thread_is_interrupted()) {
        os_lock(&tables_lock);
        profile_write_flags_and_tags(&builder.writer, &builder.tables);
        os_unlock(&tables_lock);
    }
    return builder_finish(&builder);
}

void notes_snapshot_start(struct notes_snapshot *notes) {
    tables_start(&notes->tables);
    notes->notes = ARRAY_OF(struct snapshot_note);
}

void notes_snapshot_add(const struct note *lines, size_t count, void *context) {
    notes_snapshot_add_classes(context, lines, NULL, count);
}

void notes_snapshot_add_classes(struct notes_snapshot *notes, const struct note *lines,
                                const struct note_class *classes, size_t count) {
    add_notes(&notes->notes, &notes->tables, lines, classes, count);
}

int notes_snapshot_finish(struct notes_snapshot *notes, int file) {
    struct builder builder = {.tables = notes->tables};
    writer_start(&builder.writer, file);
    builder.process = describe_process(&builder.tables, os_process_id());
    writer_add_section(&builder.writer, SNAPSHOT_NOTES, &notes->notes);
    array_release(&notes->notes);
    return builder_finish(&builder);
}
