#include "api/calls.h"

#include "api/foreign.h"
#include "api/mode.h"
#include "api/pressure.h"
#include "os/elf/dynamic_loader.h"
#include "os/output.h"

#include <malloc.h>
#include <stdlib.h>

static inline void *alloc_once(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                               const void *caller) {
    if (UNLIKELY(os_in_locked_section())) return emergency_alloc(size, alignment);
    enum api_mode mode = api_mode();
    if (mode == MODE_TRACKING) return track_alloc(size, alignment, zeroed, kind, caller);
    if (mode == MODE_FORWARDING) return zeroed ? calloc(1, size) : memalign(alignment, size);
    void *block = zeroed                       ? heap_alloc_zeroed(size)
                  : alignment > HEAP_ALIGNMENT ? heap_alloc_aligned(size, alignment)
                                               : heap_alloc(size);
    fast_heaps_open_malloc();
    return block;
}

static NOINLINE void *alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                            const void *caller) {
    void *block = zeroed || alignment > HEAP_ALIGNMENT ? NULL : track_try_alloc(size, kind, caller);
    if (block) return block;
    unsigned attempts = 0;
    do {
        block = alloc_once(size, alignment, zeroed, kind, caller);
        if (LIKELY(block)) return block;
    } while (api_relieve_pressure(size, &attempts));
    errno = ENOMEM;
    return NULL;
}

static COLD void *alloc_for_loader(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                                   const void *caller) {
    KEEP_VECTORS();
    return alloc(size, alignment, zeroed, kind, caller);
}

void *api_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                const void *caller) {
    if (os_must_keep_vectors(caller))
        return alloc_for_loader(size, alignment, zeroed, kind, caller);
    return alloc(size, alignment, zeroed, kind, caller);
}

/* Whether a pointer from outside the heap is a block. If not, reports it. */
static COLD bool accept_foreign(const void *pointer, bool resizing, const void *caller) {
    if (foreign_is_block(pointer)) return true;
    if (!api_tracking())
        os_fatal(
            "invalid %s: %p did not come from malloc. Run with SUMAC_OPTIONS=track=1 to see where.",
            resizing ? "realloc" : "free", pointer);
    track_report_foreign(pointer, resizing, caller);
    return false;
}

static NOINLINE void release(void *block, size_t size, enum track_kind kind, const void *caller) {
    if (track_try_free(block, size, kind, caller)) return;
    /* A signal handler that interrupted Sumac leaks the block, since freeing it could deadlock. */
    if (UNLIKELY(os_in_locked_section())) return;
    enum api_mode mode = api_mode();
    if (mode == MODE_FORWARDING) {
        free(block);
        return;
    }
    bool freed = mode == MODE_TRACKING ? track_free(block, size, kind, caller) : heap_free(block);
    if (mode == MODE_FAST) fast_heaps_open_malloc();
    if (UNLIKELY(!freed) && accept_foreign(block, false, caller)) foreign_free(block);
}

static COLD void release_for_loader(void *block, const void *caller) {
    KEEP_VECTORS();
    release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
}

void api_release(void *block, size_t size, enum track_kind kind, const void *caller) {
    if (os_must_keep_vectors(caller)) return release_for_loader(block, caller);
    release(block, size, kind, caller);
}

static bool is_in_heap(const void *pointer) {
    if (heap_capacity_at(pointer)) return true;
    /* The full search takes the arenas' locks. */
    return !os_in_locked_section() && heap_locate(pointer, &(struct heap_block){0}) != HEAP_FOREIGN;
}

size_t api_usable_size(const void *block) {
    if (!block) return 0;
    enum api_mode mode = api_mode();
    if (mode == MODE_FORWARDING) return malloc_usable_size((void *)block);
    if (!is_in_heap(block)) return foreign_is_block(block) ? foreign_size(block) : 0;
    return mode == MODE_TRACKING ? track_block_size(block) : heap_block_size(block);
}

ALWAYS_INLINE void *move(void *block, size_t capacity, size_t size, const void *caller) {
    void *moved = heap_try_alloc(fast_heaps.malloc, size);
    bool shrinking = size <= capacity; /* it must not fail, or run the low-memory callback */
    if (!moved)
        moved =
            (shrinking ? alloc_once : api_alloc)(size, HEAP_ALIGNMENT, false, TRACK_MALLOC, caller);
    if (!moved) return shrinking ? block : NULL;
    memcpy(moved, block, min_size(capacity, size));
    if (!heap_try_free(fast_heaps.malloc, block))
        api_release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
    return moved;
}

static void *resize_tracked(void *block, size_t size, const void *caller) {
    unsigned attempts = 0;
    do {
        void *resized = track_realloc(block, size, caller);
        if (LIKELY(resized)) return resized;
    } while (api_relieve_pressure(size, &attempts));
    errno = ENOMEM;
    return NULL;
}

static NOINLINE void *resize_slowly(void *block, size_t size, const void *caller) {
    if (!size) {
        api_release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
        return NULL;
    }
    enum api_mode mode = api_mode();
    if (mode == MODE_FORWARDING) return realloc(block, size);
    if (!is_in_heap(block)) {
        if (accept_foreign(block, true, caller))
            return move(block, foreign_size(block), size, caller);
        errno = ENOMEM;
        return NULL;
    }
    if (os_in_locked_section()) return move(block, api_usable_size(block), size, caller);
    if (mode == MODE_TRACKING) return resize_tracked(block, size, caller);
    void *resized = heap_resize(block, size, true);
    if (resized) return resized;
    size_t capacity = heap_block_size(block);
    resized = size > max_size(capacity, SMALL_MAX) ? heap_alloc_growing(size) : NULL;
    if (!resized) return move(block, capacity, size, caller);
    heap_copy(resized, block, capacity);
    heap_free(block);
    return resized;
}

static COLD void *resize_for_loader(void *block, size_t size, const void *caller) {
    KEEP_VECTORS();
    return resize_slowly(block, size, caller);
}

void *api_resize(void *block, size_t size, const void *caller) {
    if (os_must_keep_vectors(caller)) return resize_for_loader(block, size, caller);
    size_t capacity = fast_heaps.malloc != &no_heap ? heap_small_size(block) : 0;
    if (UNLIKELY(!capacity || !size)) return resize_slowly(block, size, caller);
    return heap_small_block_fits(capacity, size) ? block : move(block, capacity, size, caller);
}

bool api_resize_in_place(void *block, size_t size) {
    if (!block) return false;
    if (api_tracking()) return size == api_usable_size(block);
    bool may_resize = api_mode() == MODE_FAST && !os_in_locked_section();
    return (may_resize && heap_resize(block, size, false)) || size <= api_usable_size(block);
}
