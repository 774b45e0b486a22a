#include "snapshot/builder.h"

#include "snapshot/scan.h"
#include "snapshot/scan/preview.h"
#include "track/blocks/walk.h"

#include <elf.h>
#include <limits.h>
#include <link.h>
#include <sumac/probe.h>

extern HIDDEN const ElfW(Ehdr) __ehdr_start;

void builder_start(struct builder *builder, struct subject *subject, const struct snapshot_job *job,
                   int file) {
    builder->subject = subject;
    builder->job = job;
    builder->process = (struct snapshot_process){0};
    builder->heap = (struct heap_reader){subject_memory(subject), &subject->root->tracker.heap,
                                         .cached = ARRAY_OF(uintptr_t)};
    builder->previews = ARRAY_OF(struct snapshot_preview);
    builder->gpu_shapes = ARRAY_OF(struct snapshot_gpu_shape);
    builder->notes = ARRAY_OF(struct snapshot_note);
    writer_start(&builder->writer, file);
    tables_start(&builder->tables, subject->tracker, subject->root);
}

int builder_finish(struct builder *builder) {
    struct writer *writer = &builder->writer;
    writer_add_section(writer, SNAPSHOT_PREVIEWS, &builder->previews);
    if (builder->gpu_shapes.count || builder->gpu_shapes.failed)
        writer_add_section(writer, SNAPSHOT_GPU_SHAPES, &builder->gpu_shapes);
    writer_add_section(writer, SNAPSHOT_NOTES, &builder->notes);
    writer_begin_section(writer, SNAPSHOT_PROCESS, sizeof builder->process);
    writer_add(writer, &builder->process, 1);
    writer_end_section(writer);
    tables_write(&builder->tables, writer);
    array_release(&builder->previews);
    array_release(&builder->gpu_shapes);
    array_release(&builder->notes);
    array_release(&builder->heap.cached);
    return writer_finish(writer);
}

#define OPTION_AT(subject, name)                                                                   \
    ((uintptr_t)(subject)->root->options + offsetof(struct options, name))

static uint32_t suppressions_path(const struct subject *subject, struct tables *tables) {
    const struct memory_reader *memory = subject_memory(subject);
    const char *option = (const char *)OPTION_AT(subject, suppressions);
    char path[PATH_MAX];
    if (!*memory_text(memory, option, path, sizeof path) || *path == '/')
        return tables_text(tables, path);
    size_t length =
        strlen(memory_text(memory, subject->root->starting_directory, path, sizeof path - 1));
    path[length++] = '/';
    memory_text(memory, option, path + length, sizeof path - length);
    return tables_text(tables, path);
}

static uint32_t traits_of(const struct tracker_state *state, uint32_t flags) {
    return (state->history.started_late ? SNAPSHOT_STARTED_LATE : 0) |
           (state->has_cut_stacks ? SNAPSHOT_HAS_CUT_STACKS : 0) |
           (state->probes & SUMAC_PROBE_GPU ? SNAPSHOT_SEES_GPU : 0) |
           (state->probes & SUMAC_PROBE_SCRIPT ? SNAPSHOT_SEES_SCRIPTS : 0) |
           (flags & CONTROL_ONLY_UNFLAGGED ? SNAPSHOT_ONLY_UNFLAGGED : 0) |
           (flags & CONTROL_CONTENTS ? SNAPSHOT_HAS_CONTENTS : 0);
}

void builder_describe(struct builder *builder) {
    const struct subject *subject = builder->subject;
    struct tables *tables = &builder->tables;
    struct tracker_state state = tracker_read_state(&subject->tracker);
    __typeof__(options.sample_interval) interval;
    MEMORY_GET(subject_memory(subject), OPTION_AT(subject, sample_interval), &interval);
    builder->process = (struct snapshot_process){
        .traits = traits_of(&state, builder->job->flags),
        .levels_so_far = state.history.so_far ?: 1 << LEVEL_OFF,
        .levels_since_flag = state.history.since_flag ?: 1 << LEVEL_OFF,
        .sample_interval = (uint32_t)interval ?: 1,
        .allocations = state.last_number,
        .unused_numbers =
            state.last_number > state.allocations ? state.last_number - state.allocations : 0,
        .flag = state.flag,
        .pid = builder->job->game,
        .pointer_size = sizeof(void *),
        .machine = __ehdr_start.e_machine,
        .release = tables_text(tables, SUMAC_BUILD_VERSION),
        .skip = tables_text_there(tables, (const char *)OPTION_AT(subject, skip)),
        .suppressions = suppressions_path(subject, tables),
    };
    MEMORY_GET(subject_memory(subject), subject->root->started_ns, &builder->process.started_ns);
}

static void write_flags(struct builder *builder) {
    const struct tracker_view *tracker = &builder->subject->tracker;
    uint64_t made = tracker_read_state(tracker).flags_made;
    writer_begin_section(&builder->writer, SNAPSHOT_FLAGS, sizeof(struct snapshot_flag));
    for (uint64_t earlier = made > FLAGS_KEPT ? made - FLAGS_KEPT : 0; earlier < made; earlier++) {
        struct flag flag = tracker_read_flag(tracker, earlier);
        uint64_t time_ms = flag.time_ns / 1000000;
        struct snapshot_flag record = {flag.number, tables_text(&builder->tables, flag.label),
                                       time_ms < UINT32_MAX ? (uint32_t)time_ms : UINT32_MAX,
                                       earlier + 1, flag.time_ns};
        writer_add(&builder->writer, &record, 1);
    }
    writer_end_section(&builder->writer);
}

void builder_write_flags_and_tags(struct builder *builder) {
    const struct tracker_view *tracker = &builder->subject->tracker;
    write_flags(builder);
    builder->tables.tag_count = tracker_tag_count(tracker);
    writer_begin_section(&builder->writer, SNAPSHOT_TAGS, sizeof(struct snapshot_tag));
    for (uint32_t tag = 1; tag < builder->tables.tag_count; tag++) {
        char name[TAG_NAME_MAX];
        struct sumac_tag_stats stats = tracker_read_tag(tracker, tag, name);
        struct snapshot_tag record = {.live_bytes = stats.live_bytes,
                                      .peak_bytes = stats.peak_bytes,
                                      .budget = stats.budget,
                                      .name = tables_text(&builder->tables, name)};
        writer_add(&builder->writer, &record, 1);
    }
    writer_end_section(&builder->writer);
}

static uint32_t first_word_of(struct builder *builder, const struct note_class *class) {
    struct subject *subject = builder->subject;
    if (!class->object.start || (!subject->layout.areas.count && !layout_read(subject)))
        return SNAPSHOT_NONE;
    return class->is_global ? scan_place_of(subject, class->object.start, &builder->tables)
                            : scan_class_of(subject, class->object, &builder->tables);
}

void builder_add_notes(struct builder *builder, const struct note *lines,
                       const struct note_class *classes, size_t count) {
    struct tables *tables = &builder->tables;
    for (size_t i = 0; i < count; i++) {
        struct snapshot_note note = {
            .text = tables_text(tables, lines[i].text),
            .site = lines[i].site ? tables_site(tables, lines[i].site) : SNAPSHOT_NONE,
            .opens = i == 0,
            .first_word = classes ? first_word_of(builder, &classes[i]) : SNAPSHOT_NONE,
            .is_global = classes && classes[i].is_global,
        };
        if (note.first_word != SNAPSHOT_NONE)
            note.class_words = tables_text(tables, classes[i].words);
        array_append(&builder->notes, &note, 1);
    }
}

struct heap_writing {
    struct builder *builder;
    struct scan scan;
    size_t blocks[PARTITION_COUNT]; /* how many live blocks each partition has */
};

static void write_span(const struct heap_span *span, void *context) {
    static const uint32_t kinds[] = {[HEAP_SPAN_FREE] = SNAPSHOT_SPAN_FREE,
                                     [HEAP_SPAN_SLAB] = SNAPSHOT_SPAN_SLAB,
                                     [HEAP_SPAN_LARGE] = SNAPSHOT_SPAN_LARGE};
    struct heap_writing *writing = context;
    struct snapshot_span record = {
        .page = (uintptr_t)span->page_start,
        .address = (uintptr_t)span->start,
        .size = span->size,
        .live_bytes = span->live_bytes,
        .resident_bytes = span->resident_bytes,
        .kind = kinds[span->kind],
        .block_size = span->kind == HEAP_SPAN_SLAB ? span->first.size : 0,
    };
    writing->blocks[span->first.partition] += span->live_blocks;
    writing->builder->process.mapped_bytes += span->size;
    writer_add(&writing->builder->writer, &record, 1);
}

/* The next 3 functions describe the block that is about to be written. */
static void add_preview(struct builder *builder, const char *text) {
    struct snapshot_preview preview = {.block = builder->writer.section.count,
                                       .text = tables_text(&builder->tables, text)};
    if (*text) array_append(&builder->previews, &preview, 1);
}

/* A resource has no contents, so its preview says what it is. */
static void note_family(struct builder *builder, const struct block *block) {
    const struct memory_reader *memory = subject_memory(builder->subject);
    char buffer[128], family[sizeof buffer];
    struct text name = text_in(buffer, sizeof buffer);
    text_add(&name, "%s %llu", memory_text(memory, block->family, family, sizeof family),
             (unsigned long long)block->address);
    add_preview(builder, buffer);
}

/* A GPU object's preview is its label. A list of blocks has no details. */
static void note_gpu_details(struct builder *builder, const struct block *block) {
    struct registry_details details;
    if (builder->job->flags & CONTROL_ONLY_UNFLAGGED || !blocks_details(block) ||
        !MEMORY_GET(subject_memory(builder->subject), blocks_details(block), &details))
        return;
    sumac_gpu_shape *shape = &details.shape;
    details.label[sizeof details.label - 1] = shape->format[sizeof shape->format - 1] = '\0';
    add_preview(builder, details.label);
    struct snapshot_gpu_shape record = {builder->writer.section.count,
                                        tables_text(&builder->tables, shape->format),
                                        shape->width,
                                        shape->height,
                                        shape->depth,
                                        shape->levels,
                                        shape->samples};
    if (shape->width) array_append(&builder->gpu_shapes, &record, 1);
}

static void write_block(const struct block *block, void *context) {
    struct heap_writing *writing = context;
    struct builder *builder = writing->builder;
    bool only_unflagged = builder->job->flags & CONTROL_ONLY_UNFLAGGED;
    if (only_unflagged && !block_is_unflagged(block, builder->process.flag)) return;
    struct snapshot_block record = {
        .address = block->address,
        .size = block->size,
        .number = block->number,
        .ordinal = block->ordinal,
        .site = block->state == BLOCK_UNTRACKED ? SNAPSHOT_NONE
                                                : tables_site(&builder->tables, block->site),
        .tag = tables_tag(&builder->tables, block->tag),
        .first_word = SNAPSHOT_NONE,
        .kind = block->registered                ? SNAPSHOT_REGISTERED
                : block->kind == TRACK_NEW       ? SNAPSHOT_NEW
                : block->kind == TRACK_NEW_ARRAY ? SNAPSHOT_NEW_ARRAY
                                                 : SNAPSHOT_MALLOC,
        .state = tables_state(block),
        .resized = block->resized,
        .sampled = block->sampled,
        .heap = tables_heap(&builder->tables, block->heap),
    };
    if (!block->registered && !scan_complete_block(&writing->scan, &record)) return;
    if (block->family) (block->is_gpu ? note_gpu_details : note_family)(builder, block);
    writer_add(&builder->writer, &record, 1);
}

static void run_scan(struct heap_writing *writing, bool is_still) {
    struct builder *builder = writing->builder;
    struct scan_request request = {builder->subject, builder->job, &builder->heap,
                                   .is_still = is_still};
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        if (!partition_is_untracked(partition) || scan_follows_pointers(builder->job, is_still))
            request.blocks += writing->blocks[partition];
    scan_run(&writing->scan, &request, &builder->writer, &builder->tables, &builder->process);
    if (is_still && builder->job->flags & CONTROL_CONTENTS)
        find_previews(&writing->scan.inspection, &builder->previews);
}

void builder_write_heap(struct builder *builder, const char *why_not_still) {
    const struct snapshot_job *job = builder->job;
    const struct tracker_view *tracker = &builder->subject->tracker;
    struct writer *writer = &builder->writer;
    struct heap_writing writing = {.builder = builder};
    writer_begin_section(writer, SNAPSHOT_SPANS, sizeof(struct snapshot_span));
    heap_walk(&builder->heap, (struct heap_visitor){.span = write_span, .context = &writing});
    writer_end_section(writer);

    if (!writer->error && !(job->flags & CONTROL_ONLY_UNFLAGGED) &&
        (!why_not_still || job->at_exit))
        run_scan(&writing, !why_not_still);
    if (why_not_still && job->flags & CONTROL_SCAN)
        builder->process.scan_note = tables_text(&builder->tables, why_not_still);

    writer_begin_section(writer, SNAPSHOT_BLOCKS, sizeof(struct snapshot_block));
    bool is_whole =
        blocks_walk(tracker, &builder->heap, writing.scan.lists_untracked, write_block, &writing);
    is_whole &= blocks_walk_registered(tracker, write_block, &writing);
    writer_end_section(writer);
    scan_finish(&writing.scan, writer->section.count, &builder->process, writer);
    if (builder->heap.lost_bytes || !is_whole) builder->process.traits |= SNAPSHOT_INCOMPLETE;
}

void builder_write_list(struct builder *builder, const struct array *blocks) {
    struct heap_writing writing = {.builder = builder};
    if (blocks->failed) builder->writer.error = ENOMEM;
    writer_begin_section(&builder->writer, SNAPSHOT_BLOCKS, sizeof(struct snapshot_block));
    ARRAY_EACH (const struct block, block, blocks) {
        write_block(block, &writing);
    }
    writer_end_section(&builder->writer);
}
