/* The functions of <sumac/heaps.h>. A sumac_heap pointer is a handle, and points at nothing. */
#include "heap/heaps.h"

#include "api/calls.h"
#include "api/mode.h"
#include "config/options.h"
#include "heap/inspect.h"
#include "os/output.h"
#include "snapshot/doomed_heap.h"

#include <sumac/heap.h>
#include <sumac/heaps.h>

#define HEAP_OF(handle) api_heap((uintptr_t)(handle), __func__)

static void warn_of_forwarding(void) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        os_message("warning: another allocator has this program's memory, so destroying a heap "
                   "frees nothing");
}

sumac_heap *sumac_heap_create(const char *name) {
    if (api_mode() == MODE_FORWARDING) warn_of_forwarding();
    struct heap *heap = heap_create(name && *name ? name : "unnamed");
    if (!heap) return errno = ENOMEM, NULL;
    api_expect_other_blocks();
    return (sumac_heap *)heap_handle(heap);
}

static _Noreturn void refuse_to_destroy(const struct heap *heap, const char *reason) {
    os_fatal("sumac_heap_destroy: the heap '%s' %s", heap->name, reason);
}

void sumac_heap_destroy(sumac_heap *handle) {
    if (!handle) return;
    KEEP_ERRNO();
    struct heap *heap = HEAP_OF(handle);
    if (EXCHANGE_RELAXED(heap->is_ending, true))
        refuse_to_destroy(heap, "is already being destroyed");
    if (scopes.heap == (uintptr_t)handle)
        refuse_to_destroy(heap, "is still set on this thread. Call sumac_set_heap first");
    if (heap_is_set(heap))
        refuse_to_destroy(heap,
                          "is still set on another thread, which must call sumac_set_heap first");
    /* A signal handler that interrupted Sumac leaks the heap, as it would a block. */
    if (thread_is_interrupted()) return;
    if (api_level() == LEVEL_FULL) doomed_heap_warn(heap, CALLER);
    track_empty_heap(heap, CALLER);
    heap_destroy(heap);
}

/* no_heap, unless the thread's cache has a lodger of this heap. */
ALWAYS_INLINE struct thread_heap *lodger_for(const sumac_heap *handle, enum partition partition) {
    struct thread_heap *lodger = lodger_cached((uintptr_t)handle, partition);
    return LIKELY(LOAD_RELAXED(lodger->heap->handle) == (uintptr_t)handle) ? lodger : &no_heap;
}

ALWAYS_INLINE void *try_any(const sumac_heap *handle, size_t size) {
    enum partition partition = scopes.tag ? PARTITION_TAGGED : PARTITION_PLAIN;
    struct thread_heap *own = handle ? lodger_for(handle, partition) : heap_thread.own[partition];
    if (!scopes.tag) return heap_try_shortcut(own, size);
    void *block = scopes.internal ? NULL : tagged_try_take(own, size);
    return block ? tagged_begin(own, block, scopes.tag, size) : NULL;
}

static NOINLINE void *alloc_again(sumac_heap *handle, size_t size, const void *caller) {
    if (!handle && !scopes.tag) lodger_cache_default();
    return try_any(handle, size)
               ?: api_alloc_from(api_heap((uintptr_t)handle, "sumac_heap_alloc"), size,
                                 HEAP_ALIGNMENT, false, caller);
}

void *sumac_heap_alloc(sumac_heap *handle, size_t size) {
    struct thread_heap *own = lodger_cached((uintptr_t)handle, PARTITION_PLAIN);
    if (UNLIKELY(LOAD_RELAXED(own->heap->handle) != (uintptr_t)handle || scopes.tag))
        return alloc_again(handle, size, CALLER);
    void *block = heap_try_shortcut(own, size);
    return LIKELY(block) ? block : alloc_again(handle, size, CALLER);
}

void *sumac_heap_calloc(sumac_heap *handle, size_t count, size_t size) {
    size = api_product(count, size);
    void *block = try_any(handle, size);
    if (LIKELY(block)) return memset(block, 0, size);
    return api_alloc_from(HEAP_OF(handle), size, HEAP_ALIGNMENT, true, CALLER);
}

void *sumac_heap_aligned_alloc(sumac_heap *handle, size_t alignment, size_t size) {
    if (!(alignment = api_alignment(alignment))) return NULL;
    void *block = alignment <= HEAP_ALIGNMENT ? try_any(handle, size)
                  : scopes.tag                ? NULL
                               : heap_try_shortcut_aligned(lodger_for(handle, PARTITION_PLAIN),
                                                           size, alignment);
    if (LIKELY(block)) return block;
    return api_alloc_from(HEAP_OF(handle), size, max_size(alignment, HEAP_ALIGNMENT), false,
                          CALLER);
}

sumac_heap *sumac_set_heap(sumac_heap *handle) {
    sumac_heap *outer = sumac_current_heap();
    struct heap *heap = HEAP_OF(handle);
    if (api_mode() == MODE_ACTIVE && !os_in_locked_section()) {
        if (handle) runtime_callers_prepare();
        heap_note_set(heap);
    }
    scopes_choose(scopes.tag, (uintptr_t)handle);
    return outer;
}

sumac_heap *sumac_current_heap(void) {
    return (sumac_heap *)scopes.heap;
}

sumac_heap *sumac_heap_of(const void *block) {
    struct heap_block found;
    bool is_ours = !os_in_locked_section() && heap_locate(block, &found) == HEAP_BLOCK;
    return is_ours ? (sumac_heap *)heap_handle(heap_table_get(found.heap)) : NULL;
}

const char *sumac_heap_name(const sumac_heap *handle) {
    return HEAP_OF(handle)->name;
}

void sumac_heap_set_limit(sumac_heap *handle, size_t bytes) {
    if (handle)
        STORE_RELAXED(HEAP_OF(handle)->limit, bytes);
    else
        os_message("sumac_heap_set_limit: the default heap has no limit of its own; use the option "
                   "limit");
}

static struct sumac_heap_usage usage_of(struct heap *heap) {
    if (heap == &default_heap) {
        struct sumac_heap_stats all;
        sumac_get_heap_stats(&all, sizeof all);
        return (struct sumac_heap_usage){all.in_use, all.in_spans, all.peak_in_spans,
                                         options.limit};
    }
    struct heap_usage usage = {0};
    if (!os_in_locked_section()) heap_get_usage(heap, &usage);
    return (struct sumac_heap_usage){usage.in_use, usage.in_spans, usage.peak_in_spans,
                                     usage.limit};
}

void sumac_heap_get_usage(const sumac_heap *handle, struct sumac_heap_usage *usage, size_t size) {
    struct sumac_heap_usage all = usage_of(HEAP_OF(handle));
    memset(usage, 0, size);
    memcpy(usage, &all, min_size(size, sizeof all));
}
