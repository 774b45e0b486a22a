#include "snapshot/scan/reachability.h"

#include "format/libraries.h"
#include "heap/inspect.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "os/thread.h"
#include "os/threads/service_thread.h"

enum { RED_ZONE = 128 }; /* below the stack pointer, where x86-64 leaf functions keep values */

/* Only reservations, such as a sanitizer's shadow, are larger; their page maps take minutes. */
#define LARGEST_SCANNED (sizeof(size_t) > 4 ? 65536 * MB : SIZE_MAX)

struct scan {
    const struct inspection *inspection;
    struct snapshot_verdict *verdicts;
    struct array *roots;
    struct array remaining; /* memory that may hold roots, not yet searched or excluded */
    uint32_t *queue;
    size_t queued, followed;
    struct snapshot_root root; /* what the memory being searched is */
    uint32_t holder;           /* the block being searched */
    uint32_t origin;           /* the lost block that the search started from, if it did */
    bool skipped_reservation;
};

static void hold_from_root(uintptr_t address, uint32_t block, void *context) {
    struct scan *scan = context;
    if (scan->verdicts[block].reach != SNAPSHOT_UNSCANNED) return;
    struct snapshot_root root = scan->root;
    root.place = (struct snapshot_place){.offset = address, .module = SNAPSHOT_NONE};
    if (root.kind == SNAPSHOT_ROOT_GLOBAL)
        root.place = layout_place(&scan->inspection->layout, scan->inspection->tables, address);
    scan->verdicts[block].reach = SNAPSHOT_HELD;
    scan->verdicts[block].root = array_append(scan->roots, &root, 1);
    scan->queue[scan->queued++] = block;
}

static void hold_from_block(uintptr_t address, uint32_t block, void *context) {
    struct scan *scan = context;
    struct snapshot_verdict *verdict = &scan->verdicts[block];
    bool is_new = verdict->reach == SNAPSHOT_UNSCANNED;
    /* An earlier search of lost blocks started at `block` and did not reach the present holder, so
     * this link closes no cycle. */
    bool was_origin = verdict->reach == SNAPSHOT_LOST && verdict->holder == SNAPSHOT_NONE &&
                      block != scan->origin;
    if (!is_new && !was_origin) return;
    uint64_t offset = address - scan->inspection->blocks[scan->holder].address;
    verdict->reach = scan->verdicts[scan->holder].reach;
    verdict->holder = scan->holder;
    verdict->offset = offset < SNAPSHOT_NONE ? offset : SNAPSHOT_NONE;
    if (is_new) scan->queue[scan->queued++] = block;
}

static void follow_queue(struct scan *scan) {
    while (scan->followed < scan->queued) {
        scan->holder = scan->queue[scan->followed++];
        const struct snapshot_block *block = &scan->inspection->blocks[scan->holder];
        pointers_each(scan->inspection, block->address, block->address + block->size,
                      hold_from_block, scan);
    }
}

static void search(struct scan *scan, uintptr_t start, uintptr_t end) {
    if (end - start > LARGEST_SCANNED)
        scan->skipped_reservation = true;
    else
        pointers_each(scan->inspection, start, end, hold_from_root, scan);
}

/* Takes a range out of the remaining memory. If it is a root, searches the part that remained. */
static void take_range(struct scan *scan, uintptr_t start, uintptr_t end, bool is_root) {
    for (size_t i = 0, count = scan->remaining.count; i < count; i++) {
        struct range *range = array_at(&scan->remaining, i);
        struct range common = {max_size(start, range->start), min_size(end, range->end)};
        if (common.start >= common.end) continue;
        struct range above = {common.end, range->end};
        range->end = common.start;
        if (range->start == range->end)
            *range = above;
        else if (above.start < above.end)
            array_append(&scan->remaining, &above, 1);
        if (is_root) search(scan, common.start, common.end);
    }
}

static void exclude_private(void *start, size_t size, void *scan) {
    take_range(scan, (uintptr_t)start, (uintptr_t)start + size, false);
}

static void count_private(void *start, size_t size, void *count) {
    (void)start, (void)size;
    ++*(size_t *)count;
}

static void exclude_page(const struct heap_span *span, void *scan) {
    if (span->start == span->page_start) exclude_private(span->page_start, span->page_size, scan);
}

/* Reading a device's memory is slow at best. */
static bool is_device(const char *name) {
    return (!strncmp(name, "/dev/", 5) && strncmp(name, "/dev/zero", 9) != 0 &&
            strncmp(name, "/dev/shm/", 9) != 0) ||
           strstr(name, "anon_inode:") || !strncmp(name, "/dmabuf", 7);
}

/* The part of an area in which the game may have stored a pointer, though it be read-only now. */
static struct range written_part(const struct layout *layout, const struct area *area) {
    const char *name = layout_name(layout, area);
    struct range whole = {area->start, area->end}, none = {0};
    if (!area->readable || is_device(name)) return none;
    if (area->writable) return whole;
    const struct loaded_module *loaded = layout_module_at(layout, area->start);
    if (loaded)
        return (struct range){max_size(whole.start, loaded->data.start),
                              min_size(whole.end, loaded->data.end)};
    bool is_the_kernels =
        *name == '[' && !text_starts_with(name, "[anon:") && strcmp(name, "[heap]") != 0;
    return area->inode || is_the_kernels ? none : whole;
}

static void exclude(struct scan *scan, struct range range) {
    take_range(scan, range.start, range.end, false);
}

/* make-archive gathers the library's variables into these sections. They are absent otherwise. */
extern HIDDEN char __start_sumac_data[] __attribute__((weak)),
    __stop_sumac_data[] __attribute__((weak));
extern HIDDEN char __start_sumac_bss[] __attribute__((weak)),
    __stop_sumac_bss[] __attribute__((weak));

/* Sumac's variables and its thread's stack hold addresses of blocks, but none of them keeps one. */
static void exclude_own_memory(struct scan *scan) {
    const struct loaded_module *own =
        layout_module_at(&scan->inspection->layout, (uintptr_t)exclude_own_memory);
    if (own && library_traits(own->module.path) & LIBRARY_SUMAC)
        exclude(scan, (struct range){own->data.start, align_up(own->data.end, os_page_size())});
    exclude(scan, (struct range){(uintptr_t)__start_sumac_data, (uintptr_t)__stop_sumac_data});
    exclude(scan, (struct range){(uintptr_t)__start_sumac_bss, (uintptr_t)__stop_sumac_bss});
    if (service_thread_pointer()) exclude(scan, os_thread_stack(service_thread_pointer()));
}

static void find_memory_to_search(struct scan *scan) {
    const struct layout *layout = &scan->inspection->layout;
    const struct area *snapshot = layout_area_at(layout, (uintptr_t)scan->inspection->blocks);
    ARRAY_EACH (const struct area, area, &layout->areas) {
        struct range part = written_part(layout, area);
        if (area != snapshot && part.start < part.end) array_append(&scan->remaining, &part, 1);
    }
    exclude_own_memory(scan);
    heap_each_span(exclude_page, scan);
    /* Room is made first, since growing the array would change the list of private mappings in
     * mid-walk. */
    size_t splits = 1;
    os_each_private(count_private, &splits);
    if (!array_reserve(&scan->remaining, scan->remaining.count + splits)) return;
    os_each_private(exclude_private, scan);
}

static void search_globals(struct scan *scan) {
    scan->root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_GLOBAL};
    /* The program comes first, since its author knows its globals best. */
    for (int is_program = 1; is_program >= 0; is_program--) {
        ARRAY_EACH (const struct loaded_module, loaded, &scan->inspection->layout.modules) {
            if (loaded->module.is_program == is_program)
                take_range(scan, loaded->module.start, loaded->module.end, true);
        }
    }
    follow_queue(scan);
}

static void search_kept_blocks(struct scan *scan) {
    scan->root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_KEPT};
    for (size_t i = 0; i < scan->inspection->starts.count; i++)
        if (scan->inspection->blocks[i].state != SNAPSHOT_LIVE) hold_from_root(0, i, scan);
    follow_queue(scan);
}

static void search_tls(struct scan *scan, const struct control_thread *thread) {
    if (!thread->thread_pointer) return;
    struct range tls = os_tls_range(thread->thread_pointer);
    take_range(scan, tls.start, tls.end, true);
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
static void exclude_dead_stack(struct scan *scan, const struct control_thread *thread) {
    struct range stack = stack_in_use(&scan->inspection->layout, thread);
    if (stack.end) exclude(scan, (struct range){stack.start, lowest_live(thread)});
}

static void search_stack(struct scan *scan, const struct control_thread *thread) {
    struct range stack = stack_in_use(&scan->inspection->layout, thread);
    take_range(scan, lowest_live(thread), stack.end, true);
}

static void search_registers(struct scan *scan, const struct control_thread *thread) {
    uintptr_t start = (uintptr_t)thread->registers;
    search(scan, start, start + thread->register_count * sizeof *thread->registers);
}

static void search_thread(struct scan *scan, uint32_t kind, const struct control_thread *thread) {
    char name[32];
    proc_thread_name(scan->inspection->job->game, (pid_t)thread->id, name, sizeof name);
    scan->root = (struct snapshot_root){
        .kind = kind, .thread = thread->id, .name = tables_text(scan->inspection->tables, name)};
    if (kind == SNAPSHOT_ROOT_TLS) search_tls(scan, thread);
    if (kind == SNAPSHOT_ROOT_STACK) search_stack(scan, thread);
    if (kind == SNAPSHOT_ROOT_REGISTER) search_registers(scan, thread);
}

static struct control_thread caller_of(const struct snapshot_job *job) {
    return (struct control_thread){.id = job->caller,
                                   .stack_pointer = job->caller_stack_pointer,
                                   .thread_pointer = job->caller_thread_pointer};
}

static void exclude_dead_stacks(struct scan *scan) {
    struct control_thread caller = caller_of(scan->inspection->job);
    exclude_dead_stack(scan, &caller);
    ARRAY_EACH (const struct control_thread, thread, &scan->inspection->job->threads) {
        exclude_dead_stack(scan, thread);
    }
}

static void search_threads(struct scan *scan, uint32_t kind) {
    const struct snapshot_job *job = scan->inspection->job;
    struct control_thread caller = caller_of(job);
    search_thread(scan, kind, &caller);
    ARRAY_EACH (const struct control_thread, thread, &job->threads) {
        search_thread(scan, kind, thread);
    }
    follow_queue(scan);
}

static void search_the_rest(struct scan *scan) {
    const struct layout *layout = &scan->inspection->layout;
    ARRAY_EACH (const struct range, range, &scan->remaining) {
        if (range->start == range->end) continue;
        const char *name = layout_name(layout, layout_area_at(layout, range->start));
        if (!strcmp(name, "[stack]"))
            scan->root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_STACK,
                                                .thread = scan->inspection->job->game};
        else
            scan->root = (struct snapshot_root){
                .kind = SNAPSHOT_ROOT_MAPPING, .name = tables_text(scan->inspection->tables, name)};
        search(scan, range->start, range->end);
    }
    follow_queue(scan);
}

static void link_lost_blocks(struct scan *scan) {
    for (size_t i = 0; i < scan->inspection->starts.count; i++) {
        if (scan->verdicts[i].reach != SNAPSHOT_UNSCANNED) continue;
        scan->verdicts[i].reach = SNAPSHOT_LOST;
        scan->queue[scan->queued++] = scan->origin = i;
        follow_queue(scan);
    }
}

static void search_everything(struct scan *scan) {
    for (size_t i = 0; i < scan->inspection->count; i++)
        scan->verdicts[i] =
            (struct snapshot_verdict){.holder = SNAPSHOT_NONE, .root = SNAPSHOT_NONE};
    find_memory_to_search(scan);
    exclude_dead_stacks(scan);
    search_globals(scan);
    search_threads(scan, SNAPSHOT_ROOT_TLS);
    search_kept_blocks(scan);
    search_threads(scan, SNAPSHOT_ROOT_STACK);
    search_threads(scan, SNAPSHOT_ROOT_REGISTER);
    search_the_rest(scan);
    link_lost_blocks(scan);
}

const char *find_reachability(const struct inspection *inspection, struct array *verdicts,
                              struct array *roots) {
    struct array queue = ARRAY_OF(uint32_t);
    struct scan scan = {.inspection = inspection,
                        .roots = roots,
                        .remaining = ARRAY_OF(struct range),
                        .origin = SNAPSHOT_NONE};
    if (array_extend(verdicts, inspection->count) && array_extend(&queue, inspection->count)) {
        scan.verdicts = verdicts->items;
        scan.queue = queue.items;
        search_everything(&scan);
    }
    verdicts->failed |= queue.failed || scan.remaining.failed;
    array_release(&queue);
    array_release(&scan.remaining);
    if (inspection->job->threads_unseen)
        return "the registers of some threads could not be read; 'sumac snapshot' reads them where "
               "ptrace is allowed";
    return scan.skipped_reservation ? "a mapping of over 64 GB was not searched" : NULL;
}
