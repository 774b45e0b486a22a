#include "snapshot/scan/roots.h"

#include "format/libraries.h"
#include "os/files/proc.h"
#include "os/map.h"
#include "snapshot/scan/thread_memory.h"

enum { RED_ZONE = 128 }; /* below the stack pointer, where x86-64 leaf functions keep values */

/* Only reservations, such as a sanitizer's shadow, are larger; their page maps take minutes. */
#define LARGEST_SCANNED (sizeof(size_t) > 4 ? 65536 * MB : SIZE_MAX)

struct finder {
    struct inspection *inspection;
    const struct subject *subject;
    root_visitor *found;
    void *context;
    struct array remaining; /* memory that may hold roots, not yet searched or excluded */
    struct root_area area;  /* what the memory being searched is */
    uintptr_t last_page;    /* the heap's page that was excluded last */
    bool skipped_reservation;
};

struct snapshot_root roots_place(const struct inspection *inspection, const struct root_area *area,
                                 uintptr_t address) {
    struct snapshot_root root = area->root;
    root.place = root.kind == SNAPSHOT_ROOT_GLOBAL
                     ? layout_place(&inspection->subject->layout, inspection->tables, address)
                     : (struct snapshot_place){.offset = address, .module = SNAPSHOT_NONE};
    return root;
}

static void report(struct pointer pointer, void *context) {
    struct finder *finder = context;
    finder->found(&finder->area, pointer, finder->context);
}

static void set_root(struct finder *finder, struct snapshot_root root, uintptr_t thread_pointer) {
    finder->area = (struct root_area){root, 0, thread_pointer, finder->area.serial + 1};
}

static void search(struct finder *finder, struct range range) {
    finder->area.start = range.start;
    finder->area.serial++;
    if (range.end - range.start > LARGEST_SCANNED)
        finder->skipped_reservation = true;
    else
        pointers_each(finder->inspection, range, report, finder);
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
        if (is_root) search(finder, common);
    }
}

/* The part of an area in which the game may have stored a pointer, even if that part is read-only
 * now. */
static struct range written_part(const struct layout *layout, const struct area *area) {
    const char *name = layout_name(layout, area);
    struct range whole = {area->start, area->end}, none = {0};
    if (!area->readable || mapping_name_is_of_device(name)) return none;
    if (area->writable) return whole;
    const struct loaded_module *loaded = layout_module_at(layout, area->start);
    if (loaded)
        return (struct range){max_size(whole.start, loaded->data.start),
                              min_size(whole.end, loaded->data.end)};
    bool is_the_kernels =
        *name == '[' && !text_starts_with(name, "[anon:") && strcmp(name, "[heap]") != 0;
    return area->inode || is_the_kernels ? none : whole;
}

static void exclude(struct range range, void *finder) {
    take_range(finder, range.start, range.end, false);
}

static void exclude_page(const struct heap_span *span, void *context) {
    struct finder *finder = context;
    uintptr_t start = (uintptr_t)span->page_start;
    if (start != finder->last_page) exclude((struct range){start, start + span->page_size}, finder);
    finder->last_page = start;
}

static void count_private(struct range mapping, void *count) {
    (void)mapping;
    ++*(size_t *)count;
}

/* Room is reserved first, because growing the array would change the list of private mappings while
 * it is being read. */
static void exclude_private_mappings(struct finder *finder) {
    const struct memory_reader *memory = subject_memory(finder->subject);
    const struct private_table *table = finder->subject->root->private_mappings;
    size_t splits = 1;
    os_read_private(memory, table, count_private, &splits);
    if (array_reserve(&finder->remaining, finder->remaining.count + splits))
        os_read_private(memory, table, exclude, finder);
}

static uintptr_t own_thread_pointer(const struct subject *subject, size_t index) {
    return memory_word(subject_memory(subject), (uintptr_t)subject->root->thread_pointers[index]);
}

static bool is_own_thread(const struct subject *subject, const struct control_thread *thread) {
    for (size_t i = 0; thread->thread_pointer && i < COUNT_OF(subject->root->thread_pointers); i++)
        if (thread->thread_pointer == own_thread_pointer(subject, i)) return true;
    return false;
}

/* Sumac's variables and its threads' stacks have addresses of blocks in them, but must not make any
 * block count as held. */
static void exclude_own_memory(struct finder *finder) {
    const struct subject *subject = finder->subject;
    const struct root *root = subject->root;
    const struct loaded_module *own = layout_module_at(&subject->layout, (uintptr_t)root->self);
    if (own && library_traits(own->module.path) & LIBRARY_SUMAC)
        exclude((struct range){own->data.start, align_up(own->data.end, os_page_size())}, finder);
    for (size_t i = 0; i < COUNT_OF(root->variables); i++) exclude(root->variables[i], finder);
    for (size_t i = 0; i < COUNT_OF(root->thread_pointers); i++)
        if (own_thread_pointer(subject, i))
            exclude(thread_stack_of(subject, own_thread_pointer(subject, i)), finder);
    struct heap_reader heap = {.memory = subject_memory(subject), .root = &root->tracker.heap};
    heap_walk(&heap, (struct heap_visitor){.span = exclude_page, .context = finder});
    exclude_private_mappings(finder);
}

static struct finder start_finder(struct inspection *inspection, root_visitor *found,
                                  void *context) {
    struct finder finder = {inspection, inspection->subject, found, context,
                            .remaining = ARRAY_OF(struct range)};
    const struct layout *layout = &finder.subject->layout;
    ARRAY_EACH (const struct area, area, &layout->areas) {
        struct range part = written_part(layout, area);
        if (part.start < part.end) array_append(&finder.remaining, &part, 1);
    }
    exclude_own_memory(&finder);
    return finder;
}

static void search_globals(struct finder *finder) {
    set_root(finder, (struct snapshot_root){.kind = SNAPSHOT_ROOT_GLOBAL}, 0);
    /* The program comes first, since its author knows its globals best. */
    for (int is_program = 1; is_program >= 0; is_program--) {
        ARRAY_EACH (const struct loaded_module, loaded, &finder->subject->layout.modules) {
            if (loaded->module.is_program == is_program)
                take_range(finder, loaded->module.start, loaded->module.end, true);
        }
    }
}

/* libc allocates a TLS table for each of Sumac's threads. With tracking off, that block has no
 * header to say that it is internal, so it is marked here. */
static void keep_own_threads_blocks(struct finder *finder) {
    const struct subject *subject = finder->subject;
    for (size_t i = 0; i < COUNT_OF(subject->root->thread_pointers); i++) {
        uintptr_t pointer = own_thread_pointer(subject, i);
        uint32_t node =
            pointer ? pointers_node_at(finder->inspection, thread_tls_table(subject, pointer))
                    : SNAPSHOT_NONE;
        if (node == SNAPSHOT_NONE || facts_at(finder->inspection, node)->is_tracked) continue;
        node_at(finder->inspection, node)->traits |= SNAPSHOT_NODE_INTERNAL;
        report((struct pointer){.target = node}, finder);
    }
}

static void search_kept_blocks(struct finder *finder) {
    set_root(finder, (struct snapshot_root){.kind = SNAPSHOT_ROOT_KEPT}, 0);
    for (uint32_t i = 0; i < finder->inspection->nodes.count; i++) {
        const struct node_facts *facts = facts_at(finder->inspection, i);
        if (facts->is_tracked && facts->state != SNAPSHOT_LIVE)
            report((struct pointer){.target = i}, finder);
    }
    keep_own_threads_blocks(finder);
}

static void search_tls(struct finder *finder, const struct control_thread *thread) {
    if (!thread->thread_pointer) return;
    struct range tls = thread_tls_of(finder->subject, thread->thread_pointer);
    take_range(finder, tls.start, tls.end, true);
}

/* The stack that the thread is running on. A created thread's stack is found from libc's record of
 * the thread, since several stacks may lie in one mapping. Empty if the thread is running on other
 * memory, such as a fiber's stack. */
static struct range stack_in_use(const struct subject *subject,
                                 const struct control_thread *thread) {
    const struct layout *layout = &subject->layout;
    const struct area *area = layout_area_at(layout, thread->stack_pointer);
    if (area && !strcmp(layout_name(layout, area), "[stack]"))
        return (struct range){area->start, area->end};
    if (!area || !layout_area_at(layout, thread->thread_pointer)) return (struct range){0};
    struct range stack = thread_stack_of(subject, thread->thread_pointer);
    bool is_on_it = stack.start <= thread->stack_pointer && thread->stack_pointer < stack.end;
    return is_on_it ? stack : (struct range){0};
}

static uintptr_t lowest_live(const struct control_thread *thread) {
    return thread->stack_pointer - (thread->register_count ? RED_ZONE : 0);
}

/* Memory below a stack pointer is dead. It is excluded before anything is searched, since a stack
 * may lie among globals. */
static void exclude_dead_stack(struct finder *finder, const struct control_thread *thread) {
    struct range stack = stack_in_use(finder->subject, thread);
    if (stack.end) exclude((struct range){stack.start, lowest_live(thread)}, finder);
}

static void search_stack(struct finder *finder, const struct control_thread *thread) {
    struct range stack = stack_in_use(finder->subject, thread);
    take_range(finder, lowest_live(thread), stack.end, true);
}

static void search_thread(struct finder *finder, uint32_t kind,
                          const struct control_thread *thread) {
    if (is_own_thread(finder->subject, thread)) return;
    char name[32] = "";
    finder->subject->name_thread(finder->subject, thread->id, name, sizeof name);
    set_root(finder,
             (struct snapshot_root){.kind = kind,
                                    .thread = thread->id,
                                    .name = tables_text(finder->inspection->tables, name)},
             thread->thread_pointer);
    if (kind == SNAPSHOT_ROOT_TLS) search_tls(finder, thread);
    if (kind == SNAPSHOT_ROOT_STACK) search_stack(finder, thread);
    if (kind == SNAPSHOT_ROOT_REGISTER)
        pointers_each_here(finder->inspection, thread->registers,
                           thread->register_count * sizeof *thread->registers, report, finder);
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
}

/* libc keeps the stacks of ended threads for reuse. If every live thread was seen, their stacks
 * have been searched by now, so any stack that remains is an ended thread's. */
static void exclude_ended_threads(struct finder *finder) {
    if (finder->inspection->job->threads_unseen) return;
    for (size_t i = 0, count = finder->remaining.count; i < count; i++) {
        struct range range = *(struct range *)array_at(&finder->remaining, i), stack;
        if (range.end - range.start > LARGEST_SCANNED) continue;
        while ((stack = thread_stack_find(finder->subject, &range)).end) exclude(stack, finder);
    }
}

static void search_the_rest(struct finder *finder) {
    const struct layout *layout = &finder->subject->layout;
    ARRAY_EACH (const struct range, range, &finder->remaining) {
        if (range->start == range->end) continue;
        const char *name = layout_name(layout, layout_area_at(layout, range->start));
        struct snapshot_root root = {.kind = SNAPSHOT_ROOT_STACK,
                                     .thread = finder->inspection->job->game};
        if (strcmp(name, "[stack]") != 0)
            root = (struct snapshot_root){.kind = SNAPSHOT_ROOT_MAPPING,
                                          .name = tables_text(finder->inspection->tables, name)};
        set_root(finder, root, 0);
        search(finder, *range);
    }
}

/* False if memory ran out. */
static bool end_finder(struct finder *finder) {
    bool is_whole = !finder->remaining.failed;
    array_release(&finder->remaining);
    return is_whole;
}

enum roots_outcome roots_each(struct inspection *inspection, root_visitor *found, void *context) {
    struct finder finder = start_finder(inspection, found, context);
    exclude_dead_stacks(&finder);
    search_globals(&finder);
    search_threads(&finder, SNAPSHOT_ROOT_TLS);
    search_kept_blocks(&finder);
    search_threads(&finder, SNAPSHOT_ROOT_STACK);
    search_threads(&finder, SNAPSHOT_ROOT_REGISTER);
    exclude_ended_threads(&finder);
    search_the_rest(&finder);
    if (!end_finder(&finder)) return ROOTS_NO_MEMORY;
    return finder.skipped_reservation ? ROOTS_SKIPPED_RESERVATION : ROOTS_COMPLETE;
}

bool roots_each_variable(struct inspection *inspection, root_visitor *found, void *context) {
    struct finder finder = start_finder(inspection, found, context);
    search_globals(&finder);
    search_threads(&finder, SNAPSHOT_ROOT_TLS);
    return end_finder(&finder);
}
