#include "track/export/snapshot.h"

#include "heap/heap.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/options.h"
#include "track/blocks.h"
#include "track/export/aside.h"
#include "track/export/control.h"
#include "track/export/family.h"
#include "track/export/inspect.h"
#include "track/export/proc.h"
#include "track/flag.h"
#include "track/gate.h"
#include "track/tag.h"

#include <elf.h>
#include <limits.h>
#include <link.h>
#include <unistd.h>

extern HIDDEN const ElfW(Ehdr) __ehdr_start;

struct draft {
    const struct snapshot_job *job;
    struct writer writer;
    struct tables tables;
    struct snapshot_process process;
    struct array families; /* a snapshot_preview for each resource */
};

static void start_draft(struct draft *draft, const struct snapshot_job *job, int file) {
    draft->job = job;
    draft->families = ARRAY_OF(struct snapshot_preview);
    writer_start(&draft->writer, file);
    tables_start(&draft->tables);
}

static int finish_draft(struct draft *draft) {
    writer_begin_section(&draft->writer, SNAPSHOT_PROCESS, sizeof draft->process);
    writer_add(&draft->writer, &draft->process, 1);
    writer_end_section(&draft->writer);
    tables_write(&draft->tables, &draft->writer);
    array_release(&draft->families);
    return writer_finish(&draft->writer);
}

static struct snapshot_process describe_process(struct tables *tables, pid_t game) {
    struct block_totals totals;
    blocks_get_totals(&totals);
    struct snapshot_process process = {
        .started_ns = family_started_ns(),
        .taken_ns = wall_clock_ns(),
        .allocations = totals.allocations,
        .flag = flag_last_number(),
        .pid = game,
        .pointer_size = sizeof(void *),
        .machine = __ehdr_start.e_machine,
        .release = tables_text(tables, SUMAC_BUILD_VERSION),
        .skip = tables_text(tables, options.skip),
    };
    char buffer[PATH_MAX];
    proc_read_link("/proc/thread-self/exe", buffer, sizeof buffer);
    process.program = tables_text(tables, buffer);
    proc_read_line("/proc/thread-self/cmdline", buffer, sizeof buffer);
    process.command_line = tables_text(tables, buffer);
    if (*options.suppressions) {
        struct text path = text_in(buffer, sizeof buffer);
        family_add_base(&path, options.suppressions);
        text_add(&path, "%s", options.suppressions);
        process.suppressions = tables_text(tables, buffer);
    }
    return process;
}

static void write_flags_and_tags(struct draft *draft) {
    writer_begin_section(&draft->writer, SNAPSHOT_FLAGS, sizeof(struct snapshot_flag));
    for (size_t i = 0; i < flag_count(); i++) {
        struct snapshot_flag record = {.number = flag_get(i)->number,
                                       .label = tables_text(&draft->tables, flag_get(i)->label)};
        writer_add(&draft->writer, &record, 1);
    }
    writer_end_section(&draft->writer);

    writer_begin_section(&draft->writer, SNAPSHOT_TAGS, sizeof(struct snapshot_tag));
    for (uint32_t tag = 1; tag < tag_count(); tag++) {
        struct sumac_tag_stats stats = tag_get_stats(tag);
        struct snapshot_tag record = {.live_bytes = stats.live_bytes,
                                      .peak_bytes = stats.peak_bytes,
                                      .budget = stats.budget,
                                      .name = tables_text(&draft->tables, tag_name(tag))};
        writer_add(&draft->writer, &record, 1);
    }
    writer_end_section(&draft->writer);
}

static void write_span(const struct heap_span *span, void *context) {
    static const uint32_t kinds[] = {[HEAP_SPAN_FREE] = SNAPSHOT_SPAN_FREE,
                                     [HEAP_SPAN_SLAB] = SNAPSHOT_SPAN_SLAB,
                                     [HEAP_SPAN_LARGE] = SNAPSHOT_SPAN_LARGE};
    struct draft *draft = context;
    struct snapshot_span record = {
        .page = (uintptr_t)span->page_start,
        .address = (uintptr_t)span->start,
        .size = span->size,
        .live_bytes = span->live_bytes,
        .resident_bytes = span->resident_bytes,
        .kind = kinds[span->kind],
        .block_size = span->kind == HEAP_SPAN_SLAB ? span->block_size : 0,
    };
    draft->process.mapped_bytes += span->size;
    writer_add(&draft->writer, &record, 1);
}

/* A resource has no contents, so its preview says what it is. */
static void note_family(struct draft *draft, const struct block *block) {
    char buffer[128];
    struct text name = text_in(buffer, sizeof buffer);
    text_add(&name, "%s %llu", block->family, (unsigned long long)block->address);
    struct snapshot_preview preview = {.block = draft->writer.section.count,
                                       .text = tables_text(&draft->tables, buffer)};
    array_append(&draft->families, &preview, 1);
}

static void write_block(const struct block *block, void *context) {
    static const uint8_t kinds[] = {[TRACK_MALLOC] = SNAPSHOT_MALLOC,
                                    [TRACK_NEW] = SNAPSHOT_NEW,
                                    [TRACK_NEW_ARRAY] = SNAPSHOT_NEW_ARRAY};
    static const uint8_t states[] = {[BLOCK_LIVE] = SNAPSHOT_LIVE,
                                     [BLOCK_FOREVER] = SNAPSHOT_FOREVER,
                                     [BLOCK_INTERNAL] = SNAPSHOT_INTERNAL};
    struct draft *draft = context;
    bool only_unflagged = draft->job->flags & CONTROL_ONLY_UNFLAGGED;
    if (only_unflagged && !block_is_unflagged(block, draft->process.flag)) return;
    struct snapshot_block record = {
        .address = block->address,
        .size = block->size,
        .number = block->number,
        .ordinal = block->ordinal,
        .site = tables_site(&draft->tables, block->site),
        .tag = block->tag && block->tag < tag_count() ? block->tag - 1u : SNAPSHOT_NONE,
        .first_word = SNAPSHOT_NONE,
        .kind = block->registered || block->family ? SNAPSHOT_REGISTERED : kinds[block->kind],
        .state = states[block->state],
        .resized = block->resized,
    };
    if (block->family) note_family(draft, block);
    writer_add(&draft->writer, &record, 1);
}

static uint32_t traits_of(const struct snapshot_job *job) {
    return (job->at_exit ? SNAPSHOT_AT_EXIT : 0) |
           (job->flags & CONTROL_ONLY_UNFLAGGED ? SNAPSHOT_ONLY_UNFLAGGED : 0) |
           (job->flags & CONTROL_CONTENTS ? SNAPSHOT_HAS_CONTENTS : 0);
}

/* What is known of the game before it is held, or just as it is copied. */
struct moment {
    uint64_t resident_bytes, held_at_ns;
    int copy_error; /* 0 in the copy */
};

static void describe_moment(struct draft *draft, const struct moment *moment) {
    draft->process = describe_process(&draft->tables, draft->job->game);
    draft->process.traits = traits_of(draft->job);
    draft->process.resident_bytes = moment->resident_bytes;
    write_flags_and_tags(draft);
}

static int write_snapshot(const struct snapshot_job *job, int file, const struct moment *moment) {
    uint64_t copied_at_ns = os_now_ns();
    struct draft draft;
    struct writer *writer = &draft.writer;
    start_draft(&draft, job, file);
    describe_moment(&draft, moment);

    writer_begin_section(writer, SNAPSHOT_SPANS, sizeof(struct snapshot_span));
    heap_each_span(write_span, &draft);
    writer_end_section(writer);
    writer_begin_section(writer, SNAPSHOT_BLOCKS, sizeof(struct snapshot_block));
    blocks_each(write_block, &draft);
    writer_end_section(writer);

    if (!writer->error)
        inspect_blocks(job, moment->copy_error, writer, &draft.tables, &draft.process,
                       &draft.families);
    draft.process.pause_ns = (moment->copy_error ? os_now_ns() : copied_at_ns) - moment->held_at_ns;
    return finish_draft(&draft);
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
    uint64_t since_flag = totals.allocations - flag_last_number();
    size_t most = since_flag < totals.live_blocks ? since_flag : totals.live_blocks;
    if (most && array_reserve(blocks, most + most / 16))
        os_prefault(blocks->items, align_down(most * blocks->item_size, os_page_size()));
}

/* Only the headers are read with the game held: sites and stacks never change. */
static int write_from_list(const struct snapshot_job *job, int file, struct moment *moment) {
    if (gate_is_interrupted()) return EDEADLK;
    struct draft draft;
    struct listing listing = {.blocks = ARRAY_OF(struct block)};
    prepare_list(&listing.blocks);
    start_draft(&draft, job, file);
    moment->held_at_ns = os_now_ns();
    gates_close();
    describe_moment(&draft, moment);
    listing.flag = draft.process.flag;
    blocks_each(list_if_unflagged, &listing);
    gates_open();
    draft.process.pause_ns = os_now_ns() - moment->held_at_ns;

    writer_begin_section(&draft.writer, SNAPSHOT_BLOCKS, sizeof(struct snapshot_block));
    ARRAY_EACH(const struct block, block, &listing.blocks) {
        write_block(block, &draft);
    }
    writer_end_section(&draft.writer);
    writer_add_section(&draft.writer, SNAPSHOT_PREVIEWS, &draft.families);
    if (listing.blocks.failed) draft.writer.error = ENOMEM;
    array_release(&listing.blocks);
    return finish_draft(&draft);
}

/* Listing a block costs about as much as copying an OS page's entry, and unlike a copy it does not
 * make the game fault on every page that it writes afterwards. */
static bool listing_is_quicker(const struct snapshot_job *job, uint64_t resident_bytes) {
    struct block_totals totals;
    blocks_get_totals(&totals);
    return job->flags == CONTROL_ONLY_UNFLAGGED &&
           totals.live_blocks <= resident_bytes / os_page_size();
}

static bool hold_game(void) {
    if (!gates_close()) return false;
    heap_before_fork();
    os_set_holds_every_lock(true);
    return true;
}

static void release_game(void) {
    os_set_holds_every_lock(false);
    heap_after_fork(false);
    gates_open();
}

static bool some_threads_are_unseen(const struct snapshot_job *job) {
    size_t seen = 1 + job->threads.count + control_threads_other_than(job->caller);
    size_t live = proc_live_threads(job->game);
    return live == 0 || live > seen;
}

int snapshot_take(struct snapshot_job *job, int file) {
    struct moment moment = {.resident_bytes = proc_resident_bytes(), .held_at_ns = os_now_ns()};
    if (listing_is_quicker(job, moment.resident_bytes)) return write_from_list(job, file, &moment);
    if (!hold_game()) return EDEADLK;
    if (job->on_held) job->on_held(job);
    if (job->flags & CONTROL_SCAN) job->threads_unseen = some_threads_are_unseen(job);
    pid_t copy = aside_copy(file);
    if (copy == 0) aside_end_copy(write_snapshot(job, file, &moment));
    moment.copy_error = copy < 0 ? errno : 0;
    if (job->on_copied) job->on_copied(job);
    int error = copy < 0 ? write_snapshot(job, file, &moment) : 0;
    release_game();
    return copy < 0 ? error : aside_wait(copy);
}

int snapshot_summarise(int file) {
    struct draft draft;
    start_draft(&draft, NULL, file);
    draft.process = describe_process(&draft.tables, getpid());
    if (gates_close()) {
        write_flags_and_tags(&draft);
        gates_open();
    }
    return finish_draft(&draft);
}

void notes_start(struct notes_file *notes) {
    tables_start(&notes->tables);
    notes->notes = ARRAY_OF(struct snapshot_note);
}

void notes_add(const struct export_note *lines, size_t count, void *context) {
    struct notes_file *notes = context;
    for (size_t i = 0; i < count; i++) {
        struct snapshot_note note = {
            .text = tables_text(&notes->tables, lines[i].text),
            .site = lines[i].site ? tables_site(&notes->tables, lines[i].site) : SNAPSHOT_NONE,
            .opens = i == 0,
        };
        array_append(&notes->notes, &note, 1);
    }
}

int notes_finish(struct notes_file *notes, int file) {
    struct draft draft = {.tables = notes->tables};
    writer_start(&draft.writer, file);
    draft.process = describe_process(&draft.tables, getpid());
    writer_add_section(&draft.writer, SNAPSHOT_NOTES, &notes->notes);
    array_release(&notes->notes);
    return finish_draft(&draft);
}
