/* malloc, free and the related calls, with glibc's rules for errno and odd sizes. Every public name
 * inlines one of the fast paths here. The slow paths in calls.c choose between the heap, tags and
 * the tracker, and deal with failure. */
#pragma once

#include "api/runtime_callers.h"
#include "track/tagged.h"
#include "track/threads/scope.h"
#include "track/track.h"

#include <string.h>

#define CALLER __builtin_return_address(0)

/* The slow paths. api_alloc uses the heap that the thread has set. */
void *api_alloc_from(struct heap *heap, size_t size, size_t alignment, bool zeroed,
                     const void *caller);
void *api_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                const void *caller);
void api_release(void *block, size_t size, enum track_kind kind, const void *caller);
void *api_resize(void *block, size_t size, const void *caller);

size_t api_usable_size(const void *block);
bool api_resize_in_place(void *block, size_t size);

/* The live heap with this handle. Any other handle ends the program, with a message that names
 * `function`. */
struct heap *api_heap(uintptr_t handle, const char *function);

/* Set once the game has set a tag or created a heap. Relaxed: whatever hands such a block to a
 * thread also publishes this. */
extern HIDDEN _Atomic bool api_has_other_blocks;

static inline void api_expect_other_blocks(void) {
    if (!LOAD_RELAXED(api_has_other_blocks)) STORE_RELAXED(api_has_other_blocks, true);
}

/* The second tries, for blocks that have a tag or are in a created heap. Like the fast paths, they
 * only pop or push a bin, and do nothing if they fail. api_try_set_heap is for a thread with no
 * tag. api_try_tagged is for a thread with a tag, which must then call tagged_begin. */
ALWAYS_INLINE void *api_try_set_heap(size_t size, const void *caller) {
    bool is_open = scopes.heap && runtime_is_known_game_caller(caller);
    return is_open ? heap_try_shortcut(fast_heaps.set, size) : NULL;
}

ALWAYS_INLINE void *api_try_tagged(size_t size, const void *caller) {
    if (UNLIKELY(scopes.heap && !runtime_is_known_game_caller(caller))) return NULL;
    return tagged_try_take(fast_heaps.tagged, size);
}

/* The second try of free. It also points free's fast paths at the block's heap. */
ALWAYS_INLINE bool api_try_free_again(void *block) {
    if (fast_heaps.free_tagged != &no_heap && tagged_try_free(fast_heaps.free_tagged, block))
        return true;
    const struct span *slab = address_map_span(block);
    if (!slab || span_use(slab) != SPAN_SLAB) return false;
    if (span_partition(slab) == PARTITION_TAGGED)
        return tagged_try_free(
            fast_heaps.free_tagged = thread_heap_at_hand(span_heap(slab), PARTITION_TAGGED), block);
    if (span_partition(slab) != PARTITION_PLAIN) return false;
    struct thread_heap *own = thread_heap_at_hand(span_heap(slab), PARTITION_PLAIN);
    struct bin *bin = heap_bin_for(fast_heaps.free = own, block, &(uintptr_t){0});
    return bin && heap_push_quietly(own, bin, block);
}

/* The tracker's fast path, in the heap that the thread has set. */
ALWAYS_INLINE void *api_try_tracked(size_t size, enum track_kind kind, const void *caller) {
    if (UNLIKELY(scopes.heap) && !runtime_is_known_game_caller(caller)) return NULL;
    return track_try_alloc(size, (struct track_form){kind, scopes.heap % HEAPS_MAX}, caller);
}

/* What follows when malloc's or free's fast path fails. */
void *api_malloc_again(size_t size, const void *caller);
void api_free_again(void *block, size_t size, const void *caller);

/* The fast path of malloc or new. It tries the thread heap `usual` at the level `off`, then at
 * `sample`. Last it tries *set, the heap that the thread has set, but only at `off`. */
ALWAYS_INLINE void *api_try_alloc(struct thread_heap *usual, struct thread_heap *const *set,
                                  size_t size) {
    if (LIKELY(size < LOAD_FOLDED(usual->free_below))) return pop_for_size(usual, size);
    if (LIKELY(size < usual->sample_countdown)) return pop_counted(usual, size, size);
    bool is_open = size < LOAD_FOLDED((*set)->free_below) && runtime_is_known_game_caller(CALLER);
    return is_open ? pop_for_size(*set, size) : NULL;
}

ALWAYS_INLINE void *api_malloc(size_t size) {
    void *block = api_try_alloc(fast_heaps.malloc, &fast_heaps.set, size);
    return LIKELY(block) ? block : api_malloc_again(size, CALLER);
}

/* `size` is what the caller claims, or TRACK_NO_SIZE. Only the tracker looks at it. */
ALWAYS_INLINE void api_free(void *block, size_t size) {
    if (UNLIKELY(!heap_try_free(fast_heaps.free, block)) && block)
        api_free_again(block, size, CALLER);
}

/* A product that overflows becomes a size that no heap can give. */
ALWAYS_INLINE size_t api_product(size_t count, size_t size) {
    size_t product;
    return UNLIKELY(__builtin_mul_overflow(count, size, &product)) ? SIZE_MAX : product;
}

ALWAYS_INLINE void *api_calloc(size_t count, size_t size) {
    size = api_product(count, size);
    void *block = heap_try_shortcut(fast_heaps.malloc, size);
    if (UNLIKELY(!block)) return api_alloc(size, HEAP_ALIGNMENT, true, TRACK_MALLOC, CALLER);
    return memset(block, 0, size);
}

ALWAYS_INLINE void *api_realloc(void *block, size_t size) {
    return block ? api_resize(block, size, CALLER) : api_malloc(size);
}

/* Like glibc, rounds an alignment up to a power of 2. Returns 0, and sets errno, if the result
 * would overflow. */
ALWAYS_INLINE size_t api_alignment(size_t alignment) {
    if (LIKELY(is_power_of_two(alignment))) return alignment;
    if (alignment > PTRDIFF_MAX) return errno = EINVAL, 0;
    return (size_t)2 << (63 - __builtin_clzll(alignment | 1));
}

ALWAYS_INLINE void *api_memalign(size_t alignment, size_t size) {
    if (UNLIKELY(!(alignment = api_alignment(alignment)))) return NULL;
    void *block = heap_try_shortcut_aligned(fast_heaps.malloc, size, alignment);
    if (LIKELY(block)) return block;
    return api_alloc(size, max_size(alignment, HEAP_ALIGNMENT), false, TRACK_MALLOC, CALLER);
}
