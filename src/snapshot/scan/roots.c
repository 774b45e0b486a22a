#include "snapshot/scan/roots.h"

#include "format/libraries.h"
#include "heap/inspect.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/thread.h"
#include "os/threads/background_thread.h"
#include "os/threads/service_thread.h"

enum { RED_ZONE = 128 }; /* below the stack pointer, where x86-64 leaf functions keep values */

/* Only reservations, such as a sanitizer's shadow, are larger; their page maps take minutes. */
#define LARGEST_SCANNED (sizeof(size_t) > 4 ? 65536 * MB : SIZE_MAX)

struct finder {
    const struct inspection *inspection;
    struct root_visitor visitor;
    struct array remaining;    /* memory that may hold roots, not yet searched or excluded */
    struct snapshot_root root; /* what the memory being searched is */
    bool skipped_reservation;
};

static void report(uintptr_t address, uint32_t block, void *context) {
    struct finder *finder = context;
    finder->visitor.found(finder->root, address, block, finder->visitor.context);
}

static void end_kind(struct finder *finder) {
    if (finder->visitor.end_of_kind) finder->visitor.end_of_kind(finder->visitor.context);
}

static void search(struct finder *finder, uintptr_t start, uintptr_t end) {
    if (end - start > LARGEST_SCANNED)
        finder->skipped_reservation = true;
    else
        pointers_each(finder->inspection, start, end, report, finder);
}

/* Takes a range out of the remaining memory. If it is a root, searches the part that remained. */
static void take_range(struct finder *finder, uintptr_t start, uintptr_t end, bool is_root) {
    for (size_t i = 0, count = finder->remaining.count; i < count; i++) {
        struct range *range = array_at(&finder->remaining, i);
        struct range common = {max_size(start, range->start), min_size(end, range->end)};
        if (common.start >= common.end) continue;
        struct range above = {common.end, range->end};
        range->end = common.start;
        if (range->start == range->end)
            *range = above;
        else if (above.start < above.end)
            array_append(&finder->remaining, &above, 1);
        if (is_root) search(finder, common.start, common.end);
    }
}

static void exclude_private(void *start, size_t size, void *finder) {
    take_range(finder, (uintptr_t)start, (uintptr_t)start + size, false);
}

static void count_private(void *start, size_t size, void *count) {
    (void)start, (void)size;
    ++*(size_t *)count;
}

static void exclude_page(const struct heap_span *span, void *finder) {
    if (span->start == span->page_start) exclude_private(span->page_start, span->page_size, finder);
}

/* The part of an area in which the game may have stored a pointer, though it be read-only now. */
static struct range written_part(const struct layout *layout, const struct area *area) {
    const char *name = layout_name(layout, area);
    struct range whole = {area->start, area->end}, none = {0};
    if (!area->readable || proc_names_device(name)) return none;
    if (area->writable) return whole;
    const struct loaded_module *loaded = layout_module_at(layout, area->start);
    if (loaded)
        return (struct range){max_size(whole.start, loaded->data.start),
                              min_size(whole.end, loaded->data.end)};
    bool is_the_kernels =
        *name == '[' && !text_starts_with(name, "[anon:") && strcmp(name, "[heap]") != 0;
    return area->inode || is_the_kernels ? none : whole;
}

static void exclude(struct finder *finder, struct range range) {
    take_range(finder, range.start, range.end, false);
}

/* make-archive gathers the library's variables into these sections. They are absent otherwise. */
extern HIDDEN char __start_sumac_data[] __attribute__((weak)),
    __stop_sumac_data[] __attribute__((weak));
extern HIDDEN char __start_sumac_bss[] __attribute__((weak)),
    __stop_sumac_bss[] __attribute__((weak));

/* Sumac's variables and its threads' stacks hold addresses of blocks, but none of them keeps one.
 */
static void exclude_own_memory(struct finder *finder) {
    const struct loaded_module *own =
        layout_module_at(&finder->inspection->layout, (uintptr_t)exclude_own_memory);
    if (own && library_traits(own->module.path) & LIBRARY_SUMAC)
        exclude(finder, (struct range){own->data.start, align_up(own->data.end, os_page_size())});
    exclude(finder, (struct range){(uintptr_t)__start_sumac_data, (uintptr_t)__stop_sumac_data});
    exclude(finder, (struct range){(uintptr_t)__start_sumac_bss, (uintptr_t)__stop_sumac_bss});
    if (service_thread_pointer()) exclude(finder, os_thread_stack(service_thread_pointer()));
    if (background_thread_pointer()) exclude(finder, os_thread_stack(background_thread_pointer()));
}

static void find_memory_to_search(struct finder *finder) {
    const struct layout *layout = &finder->inspection->layout;
    const struct area *snapshot = layout_area_at(layout, (uintptr_t)finder->inspection->blocks);
    ARRAY_EACH (const struct area, area, &layout->areas) {
        struct range part = written_part(layout, area);
        bool is_snapshot = area == snapshot && area->shared;
        if (!is_snapshot && part.start < part.end) array_append(&finder->remaining, &part, 1);
    }
    exclude_own_memory(finder);
    heap_each_span(ALL_PARTITIONS, exclude_page, finder);
    /* Room is made first, since growing the array would change the list of private mappings in
     * mid-walk. */
    size_t splits = 1;
    os_each_private(count_private, &splits);
    if (!array_reserve(&finder->remaining, finder->remaining.count + splits)) return;
    os_each_private(exclude_private, finder);
}

static void search_globals(struct finder *finder) {
    finder->root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_GLOBAL};
    /* The program comes first, since its author knows its globals best. */
    for (int is_program = 1; is_program >= 0; is_program--) {
        ARRAY_EACH (const struct loaded_module, loaded, &finder->inspection->layout.modules) {
            if (loaded->module.is_program == is_program)
                take_range(finder, loaded->module.start, loaded->module.end, true);
        }
    }
    end_kind(finder);
}

static void search_kept_blocks(struct finder *finder) {
    finder->root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_KEPT};
    for (size_t i = 0; i < finder->inspection->starts.count; i++) {
        uint8_t state = finder->inspection->blocks[i].state;
        if (state != SNAPSHOT_LIVE && state != SNAPSHOT_UNTRACKED) report(0, i, finder);
    }
    end_kind(finder);
}

static void search_tls(struct finder *finder, const struct control_thread *thread) {
    if (!thread->thread_pointer) return;
    struct range tls = os_tls_range(thread->thread_pointer);
    take_range(finder, tls.start, tls.end, true);
}

/* A mapping says nothing of where a created thread's stack ends, since the stacks of several
 * threads may lie in one. Empty if the thread is running on other memory, such as a fiber's. */
static struct range stack_in_use(const struct layout *layout, const struct control_thread *thread) {
    const struct area *area = layout_area_at(layout, thread->stack_pointer);
    if (area && !strcmp(layout_name(layout, area), "[stack]"))
        return (struct range){area->start, area->end};
    if (!area || !layout_area_at(layout, thread->thread_pointer)) return (struct range){0};
    struct range stack = os_thread_stack(thread->thread_pointer);
    bool is_on_it = stack.start <= thread->stack_pointer && thread->stack_pointer < stack.end;
    return is_on_it ? stack : (struct range){0};
}

static uintptr_t lowest_live(const struct control_thread *thread) {
    return thread->stack_pointer - (thread->register_count ? RED_ZONE : 0);
}

/* What lies below a stack pointer is dead. That goes first, since a stack may lie among globals. */
static void exclude_dead_stack(struct finder *finder, const struct control_thread *thread) {
    struct range stack = stack_in_use(&finder->inspection->layout, thread);
    if (stack.end) exclude(finder, (struct range){stack.start, lowest_live(thread)});
}

static void search_stack(struct finder *finder, const struct control_thread *thread) {
    struct range stack = stack_in_use(&finder->inspection->layout, thread);
    take_range(finder, lowest_live(thread), stack.end, true);
}

static void search_registers(struct finder *finder, const struct control_thread *thread) {
    uintptr_t start = (uintptr_t)thread->registers;
    search(finder, start, start + thread->register_count * sizeof *thread->registers);
}

static void search_thread(struct finder *finder, uint32_t kind,
                          const struct control_thread *thread) {
    const struct snapshot_job *job = finder->inspection->job;
    char name[32] = "";
    if (job->game_in_proc == job->game)
        proc_thread_name(job->game, (pid_t)thread->id, name, sizeof name);
    finder->root = (struct snapshot_root){
        .kind = kind, .thread = thread->id, .name = tables_text(finder->inspection->tables, name)};
    if (kind == SNAPSHOT_ROOT_TLS) search_tls(finder, thread);
    if (kind == SNAPSHOT_ROOT_STACK) search_stack(finder, thread);
    if (kind == SNAPSHOT_ROOT_REGISTER) search_registers(finder, thread);
}

static struct control_thread caller_of(const struct snapshot_job *job) {
    return (struct control_thread){.id = job->caller,
                                   .stack_pointer = job->caller_stack_pointer,
                                   .thread_pointer = job->caller_thread_pointer};
}

static void exclude_dead_stacks(struct finder *finder) {
    struct control_thread caller = caller_of(finder->inspection->job);
    exclude_dead_stack(finder, &caller);
    ARRAY_EACH (const struct control_thread, thread, &finder->inspection->job->threads) {
        exclude_dead_stack(finder, thread);
    }
}

static void search_threads(struct finder *finder, uint32_t kind) {
    const struct snapshot_job *job = finder->inspection->job;
    struct control_thread caller = caller_of(job);
    search_thread(finder, kind, &caller);
    ARRAY_EACH (const struct control_thread, thread, &job->threads) {
        search_thread(finder, kind, thread);
    }
    end_kind(finder);
}

static void exclude_ended_in(struct range range, void *finder) {
    for (struct range stack; (stack = os_find_thread_stack(&range)).end;) exclude(finder, stack);
}

/* libc keeps the stacks of ended threads for reuse. Those of the living have been taken by now, if
 * they were all seen. */
static void exclude_ended_threads(struct finder *finder) {
    if (finder->inspection->job->threads_unseen) return;
    for (size_t i = 0, count = finder->remaining.count; i < count; i++) {
        struct range range = *(struct range *)array_at(&finder->remaining, i);
        if (range.end - range.start <= LARGEST_SCANNED)
            pointers_each_touched(finder->inspection, range, exclude_ended_in, finder);
    }
}

static void search_the_rest(struct finder *finder) {
    const struct layout *layout = &finder->inspection->layout;
    ARRAY_EACH (const struct range, range, &finder->remaining) {
        if (range->start == range->end) continue;
        const char *name = layout_name(layout, layout_area_at(layout, range->start));
        if (!strcmp(name, "[stack]"))
            finder->root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_STACK,
                                                  .thread = finder->inspection->job->game};
        else
            finder->root =
                (struct snapshot_root){.kind = SNAPSHOT_ROOT_MAPPING,
                                       .name = tables_text(finder->inspection->tables, name)};
        search(finder, range->start, range->end);
    }
    end_kind(finder);
}

enum roots_outcome roots_each(const struct inspection *inspection, struct root_visitor visitor) {
    struct finder finder = {
        .inspection = inspection, .visitor = visitor, .remaining = ARRAY_OF(struct range)};
    find_memory_to_search(&finder);
    exclude_dead_stacks(&finder);
    search_globals(&finder);
    search_threads(&finder, SNAPSHOT_ROOT_TLS);
    search_kept_blocks(&finder);
    search_threads(&finder, SNAPSHOT_ROOT_STACK);
    search_threads(&finder, SNAPSHOT_ROOT_REGISTER);
    exclude_ended_threads(&finder);
    search_the_rest(&finder);
    bool failed = finder.remaining.failed;
    array_release(&finder.remaining);
    if (failed) return ROOTS_NO_MEMORY;
    return finder.skipped_reservation ? ROOTS_SKIPPED_RESERVATION : ROOTS_COMPLETE;
}

bool roots_each_variable(const struct inspection *inspection, struct root_visitor visitor) {
    struct finder finder = {
        .inspection = inspection, .visitor = visitor, .remaining = ARRAY_OF(struct range)};
    find_memory_to_search(&finder);
    search_globals(&finder);
    search_threads(&finder, SNAPSHOT_ROOT_TLS);
    bool failed = finder.remaining.failed;
    array_release(&finder.remaining);
    return !failed;
}
