/* The heap's entry points. They choose between slabs and large spans, and retry after a trim. */
#include "heap/heap.h"

#include "config/options.h"
#include "heap/backend/free_spans.h"
#include "heap/backend/metadata.h"
#include "heap/fast.h"
#include "heap/housekeeping.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/span_cache.h"
#include "heap/local/supply.h"
#include "os/assert.h"
#include "os/map.h"
#include "os/private_map.h"

#include <string.h>

/* No mapping can be larger, and sums of two such sizes still fit a size_t with room to round. */
#define REQUEST_MAX (sizeof(void *) > 4 ? SIZE_MAX >> 16 : (size_t)PTRDIFF_MAX - 4 * MB)

/* Towards housekeeping, a refill or a call for a large block counts as this many frees. */
enum { SLOW_PATH_FREES = 16 };

void heap_start(void (*on_detach)(void)) {
    classes_start();
    thread_heaps_start(on_detach);
    size_t reserve = options.limit ? min_size(options.reserve, options.limit) : options.reserve;
    if (reserve && (reserve > REQUEST_MAX || !spans_reserve(reserve)))
        os_message("cannot reserve %zu bytes; carrying on without. Lower the option reserve.",
                   reserve);
}

static void *alloc_large(struct thread_heap *heap, size_t size, size_t alignment, bool zeroed) {
    struct span_request request = {granules_for(size), max_size(alignment, GRANULE),
                                   .zeroed = zeroed};
    os_lock(&heap->lock);
    struct span *span = supply_span(heap, request);
    os_unlock(&heap->lock);
    return span ? span->start : NULL;
}

static void *try_alloc(size_t size, size_t alignment, bool zeroed) {
    struct thread_heap *heap = thread_heap_get();
    if (!heap) return NULL;
    housekeeping_count(heap, SLOW_PATH_FREES);
    if (size > SMALL_MAX || alignment > GRANULE) return alloc_large(heap, size, alignment, zeroed);
    void *block = heap_try_alloc(heap, size);
    if (!block) block = supply_refill(heap, class_of(size));
    return block && zeroed ? memset(block, 0, size) : block;
}

/* An impossible size, such as one read from a damaged file, should not cause a trim. */
static bool trim_could_make_room(size_t size) {
    if (options.limit && size > options.limit) return false;
    os_lock(&tree_lock);
    size_t mapped = pages.mapped;
    os_unlock(&tree_lock);
    return size <= mapped || os_could_map(size - mapped);
}

static void *alloc(size_t size, size_t alignment, bool zeroed) {
    if (size > REQUEST_MAX || alignment > REQUEST_MAX) return NULL;
    void *block = try_alloc(size, alignment, zeroed);
    ASSERT((uintptr_t)block % alignment == 0, "a block has the alignment that was asked for");
    if (LIKELY(block) || !trim_could_make_room(size)) return block;
    heap_trim();
    return try_alloc(size, alignment, zeroed);
}

void *heap_alloc(size_t size) {
    return alloc(size, HEAP_ALIGNMENT, false);
}

void *heap_alloc_zeroed(size_t size) {
    void *block = heap_try_alloc(heap_thread.own, size);
    return block ? memset(block, 0, size) : alloc(size, HEAP_ALIGNMENT, true);
}

void *heap_alloc_aligned(size_t size, size_t alignment) {
    if (size > REQUEST_MAX) return NULL;
    return alloc(align_up(size + !size, min_size(alignment, GRANULE)), alignment, false);
}

/* The span of a large block, or NULL for a foreign pointer. Any other pointer ends the program. */
static struct span *large_span_of(const void *block) {
    struct span *span = address_map_span(block);
    if (LIKELY(span && span_use(span) == SPAN_LARGE && span->start == block)) return span;
    struct heap_block around;
    enum heap_place place = heap_locate(block, &around);
    if (place == HEAP_UNUSED) misuse_double_free(block);
    if (place == HEAP_BLOCK) misuse_not_a_block(block);
    return NULL;
}

static void free_large(struct thread_heap *heap, struct span *span) {
    if (!heap || span_size(span) > SPAN_CACHE_LARGEST) {
        span_free(span);
        return;
    }
    os_lock(&heap->lock);
    span_cache_put(heap, span);
    os_unlock(&heap->lock);
}

bool heap_free(void *block) {
    struct span *span = NULL;
    if (!address_map_bin(block) && !(span = large_span_of(block))) return false;
    /* libc frees blocks after a thread's last destructor. Nothing would detach a heap attached
     * then. */
    bool detached = heap_thread.ended && heap_thread.own == &no_heap;
    struct thread_heap *heap = detached ? NULL : thread_heap_get();
    if (span)
        free_large(heap, span);
    else if (heap) /* the bin is read again: the slab may have changed owner before we attached */
        bins_free(heap, address_map_bin(block), block);
    else
        remote_send(&block, 1);
    if (heap) housekeeping_count(heap, span ? SLOW_PATH_FREES : 0);
    return true;
}

void *heap_resize(void *block, size_t size, bool may_move) {
    size_t capacity = heap_small_size(block);
    if (capacity) return heap_small_block_fits(capacity, size) ? block : NULL;
    struct span *span = large_span_of(block);
    if (!span || size > REQUEST_MAX || size <= SMALL_MAX / 2) return NULL;
    return span_resize(span, granules_for(size), may_move) ? span->start : NULL;
}

size_t heap_block_size(const void *block) {
    size_t capacity = heap_small_size(block);
    if (capacity) return capacity;
    struct span *span = large_span_of(block);
    return span ? span_size(span) : 0;
}

static enum heap_place locate_in(const struct span *span, const void *address,
                                 struct heap_block *block) {
    enum span_use use = span_use(span);
    if (use == SPAN_LARGE) {
        *block = (struct heap_block){span->start, span_size(span)};
        return HEAP_BLOCK;
    }
    if (use != SPAN_SLAB || !slab_holds(span, address)) return HEAP_UNUSED;
    size_t size = span->block_size;
    *block = (struct heap_block){span->start + slab_index(span, address) * size, size};
    return HEAP_BLOCK;
}

enum heap_place heap_locate(const void *address, struct heap_block *block) {
    if (!leaf_of(address) || (uint64_t)(uintptr_t)address >> 48) return HEAP_FOREIGN;
    struct span *span = address_map_span(address);
    if (span && span_use(span) != SPAN_FREE) return locate_in(span, address, block);
    os_lock(&tree_lock);
    struct page *page = page_containing(address);
    enum heap_place place =
        page ? locate_in(span_containing(page, address), address, block) : HEAP_FOREIGN;
    os_unlock(&tree_lock);
    return place;
}

void heap_before_fork(void) {
    housekeeping_lock();
    thread_heaps_lock_all();
    os_lock(&tree_lock);
    metadata_lock();
    os_private_before_fork();
}

void heap_after_fork(bool in_child) {
    os_private_after_fork();
    metadata_unlock();
    os_unlock(&tree_lock);
    thread_heaps_unlock_all();
    housekeeping_unlock();
    if (in_child) thread_heaps_after_fork();
}
