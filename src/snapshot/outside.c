#include "snapshot/outside.h"

#include "format/libraries.h"
#include "os/map.h"
#include "os/output.h"
#include "os/signals/actions.h"
#include "os/signals/marks.h"
#include "snapshot/builder.h"

_Static_assert((int)GENERAL_REGISTERS <= OUTSIDE_MAX_REGISTERS, "a signal has every register");

/* This struct points into itself, so it must not move. */
struct reading {
    struct subject subject;
    const struct outside_game *game;
    struct outside_outcome *outcome;
    struct root root;
    struct snapshot_job job;
    struct builder builder;
};

/* Returns false. */
PRINTF_LIKE(2, 3) static bool refuse(struct outside_outcome *outcome, const char *format, ...) {
    struct text reason = text_in(outcome->reason, sizeof outcome->reason);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&reason, format, arguments);
    va_end(arguments);
    text_hide_controls(reason.data, reason.length);
    return false;
}

/* The best that a search for the root has found so far, worst first. */
enum found { FOUND_NONE, FOUND_GAP, FOUND_IDLE, FOUND_OTHER_VERSION, FOUND_ROOT };

static enum found judge_root(struct root *root) {
    root->release[sizeof root->release - 1] = '\0';
    if (root->version != ROOT_VERSION || root->layout != ROOT_LAYOUT ||
        strcmp(root->release, SUMAC_BUILD_VERSION) != 0)
        return FOUND_OTHER_VERSION;
    return root->os_page_size ? FOUND_ROOT : FOUND_IDLE;
}

/* Keeps the best of the roots in a mapping. A process has two if Sumac is linked and preloaded. */
static void search_mapping(const struct memory_reader *memory, const struct mapping *mapping,
                           enum found *best, struct root *root) {
    for (uintptr_t at = mapping->start; at < mapping->end && *best != FOUND_ROOT;) {
        struct extent extent = memory->read(memory->context, at, mapping->end - at);
        const char *magic =
            extent.bytes ? memmem(extent.bytes, extent.size, ROOT_MAGIC, sizeof root->magic) : NULL;
        uintptr_t address =
            at + (magic ? (size_t)(magic - (const char *)extent.bytes) : extent.size);
        at = magic ? address + 1 : address;
        if (extent.is_missing && *best == FOUND_NONE) *best = FOUND_GAP;
        if (!magic || memory_word(memory, address + offsetof(struct root, self)) != address)
            continue;
        struct root candidate;
        MEMORY_GET(memory, address, &candidate);
        enum found found = judge_root(&candidate);
        if (found > *best) *best = found, *root = candidate;
    }
}

static bool has_libsumac(const struct outside_game *game) {
    for (size_t i = 0; i < game->mapping_count; i++)
        if (library_traits(game->mappings[i].name) & LIBRARY_SUMAC) return true;
    return false;
}

static bool find_root(const struct outside_game *game, struct root *root,
                      struct outside_outcome *outcome) {
    enum found best = FOUND_NONE;
    *outcome = (struct outside_outcome){0};
    for (const struct mapping *at = game->mappings; at < game->mappings + game->mapping_count; at++)
        if (at->inode && at->writable && !at->shared && !mapping_name_is_of_device(at->name))
            search_mapping(&game->memory, at, &best, root);
    if (best == FOUND_ROOT)
        return root->os_page_size == os_page_size() ||
               refuse(outcome, "its machine has OS pages of %zu bytes, and this one's have %zu",
                      root->os_page_size, os_page_size());
    if (best == FOUND_OTHER_VERSION)
        return refuse(
            outcome, "it is on %sSumac %s; use the sumac command that came with its library",
            strcmp(root->release, SUMAC_BUILD_VERSION) ? "" : "another build of ", root->release);
    if (best == FOUND_IDLE)
        return refuse(outcome, "Sumac is not its heap: it has not allocated yet, or a sanitizer or "
                               "Valgrind has its heap");
    if (best == FOUND_GAP)
        return refuse(
            outcome, "%s",
            has_libsumac(game)
                ? "the memory that has Sumac's variables is missing"
                : "it is not on Sumac, or the memory that has Sumac's variables is missing");
    return refuse(outcome, "%s",
                  has_libsumac(game) ? "it is on a release of Sumac before 0.3, which cannot be "
                                       "read from outside, or Sumac's variables are damaged"
                                     : "it is not on Sumac");
}

bool outside_recognise(const struct outside_game *game, struct outside_outcome *outcome) {
    struct root root;
    return find_root(game, &root, outcome);
}

static const struct outside_game *game_of(const struct subject *subject) {
    return CONTAINER_OF(subject, struct reading, subject)->game;
}

static bool each_mapping(const struct subject *subject, mapping_visitor *visit, void *context) {
    const struct outside_game *game = game_of(subject);
    for (size_t i = 0; i < game->mapping_count; i++) visit(&game->mappings[i], context);
    return true;
}

static void name_thread(const struct subject *subject, uint32_t id, char *name, size_t size) {
    const struct outside_game *game = game_of(subject);
    for (size_t i = 0; game->thread_names && i < game->thread_count; i++)
        if (game->threads[i].id == id && game->thread_names[i])
            text_copy(name, size, game->thread_names[i]);
}

static bool start_reading(struct reading *reading, const struct outside_game *game, uint32_t flags,
                          int file, struct outside_outcome *outcome) {
    if (!find_root(game, &reading->root, outcome)) return false;
    classes_start();
    reading->game = game;
    reading->outcome = outcome;
    reading->subject = (struct subject){&reading->root,
                                        {&game->memory, &reading->root.tracker},
                                        game->entry,
                                        each_mapping,
                                        .name_thread = name_thread};
    reading->job = (struct snapshot_job){
        .game = (pid_t)game->pid,
        .flags = flags,
        .threads = {.items = (void *)game->threads, sizeof *game->threads, game->thread_count},
        .threads_unseen = game->threads_unseen,
    };
    struct builder *builder = &reading->builder;
    builder_start(builder, &reading->subject, &reading->job, file);
    builder_describe(builder);
    builder->process.traits |= SNAPSHOT_FROM_OUTSIDE;
    builder->process.taken_ns = game->taken_ns;
    builder->process.pause_ns = game->pause_ns;
    builder->process.resident_bytes = game->resident_bytes;
    builder->process.program = tables_text(&builder->tables, game->program);
    builder->process.command_line = tables_text(&builder->tables, game->command_line);
    if (!heap_read_caches(&builder->heap)) builder->writer.error = ENOMEM;
    return true;
}

static bool finish_reading(struct reading *reading) {
    reading->outcome->was_busy =
        reading->builder.heap.is_locked || reading->builder.heap.lost_bytes;
    layout_release(&reading->subject.layout);
    int error = builder_finish(&reading->builder);
    return !error || refuse(reading->outcome, "its snapshot could not be written in memory: %s",
                            os_error_text(error));
}

/* The heap's totals, summed from its spans. */
struct census {
    struct control_stats stats;
    uintptr_t page;      /* of the last span */
    size_t free_run;     /* bytes in the run of free spans that ends with the last span */
    struct array in_use; /* a size_t for each number of a heap */
};

static void count_span(const struct heap_span *span, void *context) {
    struct census *census = context;
    struct control_stats *stats = &census->stats;
    bool is_new_page = (uintptr_t)span->page_start != census->page;
    bool is_free = span->kind == HEAP_SPAN_FREE && !span->is_cached;
    census->page = (uintptr_t)span->page_start;
    census->free_run = is_free ? (is_new_page ? 0 : census->free_run) + span->size : 0;
    if (census->free_run > stats->largest_free_bytes) stats->largest_free_bytes = census->free_run;
    stats->pages += is_new_page;
    stats->mapped_bytes += span->size;
    stats->in_use_bytes += span->live_bytes;
    stats->free_resident_bytes += is_free ? span->resident_bytes : 0;
    if (array_extend(&census->in_use, span->first.heap + 1))
        *(size_t *)array_at(&census->in_use, span->first.heap) += span->live_bytes;
}

static void add_heap(struct reading *reading, const struct census *census, unsigned number) {
    struct heap_usage usage;
    const struct memory_reader *memory = subject_memory(&reading->subject);
    uintptr_t heap = tracker_find_heap(&reading->subject.tracker, number, usage.name);
    if (!heap) return;
    size_t in_use =
        number < census->in_use.count ? *(size_t *)array_at(&census->in_use, number) : 0;
    usage.in_use =
        in_use - min_size(memory_word(memory, heap + offsetof(struct heap, held_back)), in_use);
    usage.in_spans = memory_word(memory, heap + offsetof(struct heap, in_spans));
    usage.peak_in_spans =
        max_size(memory_word(memory, heap + offsetof(struct heap, peak_in_spans)), usage.in_spans);
    usage.limit = memory_word(memory, heap + offsetof(struct heap, limit));
    tables_add_heap(&reading->builder.tables, number, &usage);
}

/* Writes the flags, tags and heaps, and returns the totals of the spans. */
static struct control_stats summarise(struct reading *reading) {
    struct census census = {.in_use = ARRAY_OF(size_t)};
    builder_write_flags_and_tags(&reading->builder);
    heap_walk(&reading->builder.heap,
              (struct heap_visitor){.span = count_span, .context = &census});
    for (unsigned number = 1; number < HEAPS_MAX; number++) add_heap(reading, &census, number);
    if (census.in_use.failed) reading->builder.writer.error = ENOMEM;
    array_release(&census.in_use);
    return census.stats;
}

static void add_heap_counts(const struct subject *subject, struct control_stats *stats) {
    const struct heap_root *root = &subject->root->tracker.heap;
    stats->peak_bytes = memory_word(subject_memory(subject),
                                    (uintptr_t)root->totals + offsetof(struct arena_totals, peak));
    for (size_t i = 0; i < ARENAS_MAX; i++)
        stats->metadata_bytes += memory_word(subject_memory(subject),
                                             (uintptr_t)root->arenas + i * sizeof(struct arena) +
                                                 offsetof(struct arena, metadata.mapped));
}

bool outside_stats(const struct outside_game *game, struct control_reply *reply, int file,
                   struct outside_outcome *outcome) {
    struct reading reading;
    if (!start_reading(&reading, game, 0, file, outcome)) return false;
    struct tracker_state state = tracker_read_state(&reading.subject.tracker);
    struct control_stats stats = summarise(&reading);
    add_heap_counts(&reading.subject, &stats);
    uint64_t own_bytes = state.quarantined_bytes + state.internal_bytes;
    stats.in_use_bytes -= own_bytes < stats.in_use_bytes ? own_bytes : stats.in_use_bytes;
    stats.live_blocks = state.live_blocks;
    stats.live_bytes = state.live_bytes;
    stats.resident_bytes = game->resident_bytes;
    stats.quarantined_bytes = state.quarantined_bytes;
    stats.gpu_objects = state.gpu_objects;
    stats.gpu_bytes = state.gpu_bytes;
    *reply = (struct control_reply){CONTROL_MAGIC,
                                    CONTROL_VERSION,
                                    CONTROL_DONE,
                                    .allocations = state.allocations,
                                    .flag = state.allocations_before_flag,
                                    .level_before = state.level,
                                    .level = state.level,
                                    .levels_so_far = state.history.so_far,
                                    .started_late = state.history.started_late,
                                    .stats = stats};
    if (reading.builder.heap.lost_bytes) reading.builder.process.traits |= SNAPSHOT_INCOMPLETE;
    return finish_reading(&reading);
}

bool outside_explain(const struct outside_game *game, uintptr_t address, int file,
                     struct outside_outcome *outcome) {
    struct reading reading;
    struct explanation explanation;
    if (!start_reading(&reading, game, 0, file, outcome)) return false;
    explanation_find(&reading.subject.tracker, &reading.builder.heap, (const void *)address, NULL,
                     &explanation);
    builder_add_notes(&reading.builder, explanation.notes, NULL, explanation.count);
    return finish_reading(&reading);
}

struct scene {
    struct crash_scene scene;
    struct reading *reading;
};

static void explain(const struct crash_scene *scene, const void *pointer, const char *subject,
                    struct explanation *explanation) {
    struct reading *reading = CONTAINER_OF(scene, struct scene, scene)->reading;
    explanation_find(scene->view, &reading->builder.heap, pointer, subject, explanation);
}

static bool is_readable(const struct crash_scene *scene, uintptr_t address) {
    const struct reading *reading = CONTAINER_OF(scene, struct scene, scene)->reading;
    const struct area *area = layout_area_at(&reading->subject.layout, address);
    return area && area->readable;
}

static uint32_t site_of(struct reading *reading, const struct crash_record *record) {
    struct snapshot_place frames[COUNT_OF(record->frames)];
    size_t depth = min_size(record->depth, COUNT_OF(frames));
    for (size_t i = 0; i < depth; i++)
        frames[i] =
            layout_place(&reading->subject.layout, &reading->builder.tables, record->frames[i]);
    return depth ? tables_new_site(&reading->builder.tables, frames, depth) : 0;
}

/* The result's crash.signal is 0 unless `signal` is a crash signal. */
static struct crash_record record_of(const struct outside_signal *signal) {
    struct crash_record record = {0};
    if (!signal || !signals_is_crash(signal->number)) return record;
    record.crash = (struct crash){
        signal->number, signal->code, signal->address, {signal->pc, signal->sp, {0}}};
    memcpy(record.crash.registers.value, signal->registers, sizeof record.crash.registers.value);
    record.depth = min_size(signal->frame_count, COUNT_OF(record.frames));
    for (size_t i = 0; i < record.depth; i++) record.frames[i] = signal->frames[i] + !i;
    return record;
}

/* If a crash handler calls abort, gdb stops the game before Sumac has seen the abort, so last_crash
 * is empty. The first crash is then recorded only in its signal frame. This searches the stack for
 * a frame that signals_mark_frame marked, and whose pc is among the callers in `last`. */
static struct crash_record crash_being_handled(const struct memory_reader *memory,
                                               const struct crash_record *last) {
    enum { HANDLERS_STACK = 1 * MB };
    struct crash_record first = *last;
    uintptr_t sp = align_down(last->crash.registers.sp, sizeof sp);
    for (uintptr_t at = sp; last->depth > 1 && at - sp < HANDLERS_STACK; at += sizeof at) {
        ucontext_t context = {0};
        siginfo_t info;
        if (!MEMORY_MEMBER(memory, at, ucontext_t, uc_link, &context.uc_link)) break;
        if (!signals_share_frame(context.uc_link, (const void *)at) ||
            !MEMORY_GET(memory, context.uc_link, &info) || !signals_is_crash(info.si_signo) ||
            !MEMORY_MEMBER(memory, at, ucontext_t, uc_mcontext, &context.uc_mcontext))
            continue;
        struct crash crash = signals_crash_of(&info, &context);
        for (size_t i = 1; i < last->depth; i++) {
            if (last->frames[i] != crash.registers.pc + 1) continue;
            first.crash = crash;
            first.depth = last->depth - i;
            memcpy(first.frames, last->frames + i, first.depth * sizeof *first.frames);
        }
    }
    return first;
}

static void explain_crash(struct reading *reading) {
    struct crash_record last = record_of(reading->game->signal), first;
    MEMORY_GET(subject_memory(&reading->subject), reading->root.crash, &first);
    if (!signals_is_crash(first.crash.signal))
        first = crash_being_handled(subject_memory(&reading->subject), &last);
    if (!first.crash.signal || !layout_read(&reading->subject)) return;
    struct scene scene = {{&reading->subject.tracker, &first.crash, site_of(reading, &first),
                           .explain = explain, is_readable},
                          reading};
    if (last.crash.code > 0 && last.crash.registers.sp != first.crash.registers.sp) {
        scene.scene.second_signal = last.crash.signal;
        scene.scene.second_site = site_of(reading, &last);
    }
    struct crash_notes story;
    crash_story_write(&scene.scene, &story);
    builder_add_notes(&reading->builder, story.notes, story.classes, story.count);
}

bool outside_snapshot(const struct outside_game *game, uint32_t flags, int file,
                      struct outside_outcome *outcome) {
    struct reading reading;
    if (!start_reading(&reading, game, flags, file, outcome)) return false;
    summarise(&reading);
    if (!(flags & CONTROL_ONLY_UNFLAGGED)) explain_crash(&reading);
    builder_write_heap(&reading.builder, NULL);
    return finish_reading(&reading);
}
