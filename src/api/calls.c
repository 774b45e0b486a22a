#include "api/calls.h"

#include "api/crash.h"
#include "api/foreign.h"
#include "api/mode.h"
#include "api/pressure.h"
#include "api/sanitizer.h"
#include "os/elf/dynamic_loader.h"
#include "os/output.h"
#include "track/core/sample.h"

#include <malloc.h>
#include <stdlib.h>

/* The level at which a new block is tracked. Ask once for each, since sampling counts it. */
static inline enum level level_for(size_t size) {
    if (UNLIKELY(os_in_locked_section())) return LEVEL_OFF;
    enum level level = api_level();
    return level == LEVEL_SAMPLE && !sample_is_due(size) ? LEVEL_OFF : level;
}

static inline void *alloc_once(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                               enum level level, const void *caller) {
    if (UNLIKELY(os_in_locked_section())) return emergency_alloc(size, alignment);
    if (level != LEVEL_OFF) return track_alloc(size, alignment, zeroed, kind, level, caller);
    if (api_mode() == MODE_FORWARDING) return zeroed ? calloc(1, size) : memalign(alignment, size);
    void *block = zeroed ? heap_alloc_zeroed(PARTITION_PLAIN, size)
                         : heap_alloc_in(PARTITION_PLAIN, size, alignment);
    fast_heaps_open_malloc();
    return block;
}

static inline void *alloc_at_level(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                                   enum level level, const void *caller) {
    unsigned attempts = 0;
    do {
        void *block = alloc_once(size, alignment, zeroed, kind, level, caller);
        if (LIKELY(block)) return block;
    } while (api_relieve_pressure(size, &attempts));
    crash_note_exhaustion(size, caller);
    errno = ENOMEM;
    return NULL;
}

static NOINLINE void *alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                            const void *caller) {
    void *block = zeroed || alignment > HEAP_ALIGNMENT ? NULL : track_try_alloc(size, kind, caller);
    if (block) return block;
    if (sanitizer_has_heap()) return sanitizer_alloc(size, alignment, zeroed);
    return alloc_at_level(size, alignment, zeroed, kind, level_for(size), caller);
}

static COLD void *alloc_for_loader(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                                   const void *caller) {
    KEEP_VECTORS();
    return alloc(size, alignment, zeroed, kind, caller);
}

/* An untracked large block needs few of the general path's tests. */
static NOINLINE void *alloc_large(size_t size, enum track_kind kind, const void *caller) {
    void *block = heap_try_alloc_large(fast_heaps.malloc, size);
    return LIKELY(block) ? block : alloc(size, HEAP_ALIGNMENT, false, kind, caller);
}

void *api_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                const void *caller) {
    if (os_must_keep_vectors(caller))
        return alloc_for_loader(size, alignment, zeroed, kind, caller);
    if (size > SMALL_MAX && alignment <= HEAP_ALIGNMENT && !zeroed &&
        heap_shortcut_is_free(fast_heaps.malloc) && !os_in_locked_section())
        return alloc_large(size, kind, caller);
    return alloc(size, alignment, zeroed, kind, caller);
}

/* Whether a pointer from outside the heap is a block. If not, reports it. */
static COLD bool accept_foreign(const void *pointer, bool resizing, const void *caller) {
    if (foreign_is_block(pointer)) return true;
    if (!api_has_tracked())
        os_fatal(
            "invalid %s: %p did not come from malloc. Run with SUMAC_OPTIONS=track=1 to see where.",
            resizing ? "realloc" : "free", pointer);
    track_report_foreign(pointer, resizing, caller);
    return false;
}

/* Once there may be tracked blocks, the tracker also gets every pointer that is no block at all. */
static inline bool is_for_tracker(const void *block) {
    return tracker_has_started() && heap_partition_at(block) != PARTITION_PLAIN;
}

static NOINLINE void release(void *block, size_t size, enum track_kind kind, const void *caller) {
    if (track_try_free(block, size, kind, caller)) return;
    LEAVE_TO_SANITIZER(free, block);
    /* A signal handler that interrupted Sumac leaks the block, since freeing it could deadlock. */
    if (UNLIKELY(os_in_locked_section())) return;
    if (api_mode() == MODE_FORWARDING) {
        free(block);
        return;
    }
    bool freed = is_for_tracker(block) ? track_free(block, size, kind, caller) : heap_free(block);
    fast_heaps_open_malloc();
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
    if (heap_partition_at(pointer) != PARTITION_COUNT) return true;
    /* The full search takes the arenas' locks. */
    return !os_in_locked_section() && heap_locate(pointer, &(struct heap_block){0}) != HEAP_FOREIGN;
}

size_t api_usable_size(const void *block) {
    if (!block) return 0;
    LEAVE_TO_SANITIZER(malloc_usable_size, block);
    if (api_mode() == MODE_FORWARDING) return malloc_usable_size((void *)block);
    if (!is_in_heap(block)) return foreign_is_block(block) ? foreign_size(block) : 0;
    return is_for_tracker(block) ? track_block_size(block) : heap_block_size(block);
}

static NOINLINE void *alloc_to_move(size_t size, bool shrinking, enum level level,
                                    const void *caller) {
    /* Shrinking must not fail, or run the low-memory callback. */
    return (shrinking ? alloc_once : alloc_at_level)(size, HEAP_ALIGNMENT, false, TRACK_MALLOC,
                                                     level, caller);
}

ALWAYS_INLINE void *move(void *block, size_t capacity, size_t size, enum level level,
                         const void *caller) {
    void *moved = level == LEVEL_OFF ? heap_try_alloc(fast_heaps.malloc, size) : NULL;
    if (!moved) moved = alloc_to_move(size, size <= capacity, level, caller);
    if (!moved) return size <= capacity ? block : NULL;
    memcpy(moved, block, min_size(capacity, size));
    if (!heap_try_free(fast_heaps.malloc, block))
        api_release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
    return moved;
}

static void *resize_tracked(void *block, size_t size, enum level level, const void *caller) {
    unsigned attempts = 0;
    do {
        void *resized = track_realloc(block, size, level, caller);
        if (LIKELY(resized)) return resized;
    } while (api_relieve_pressure(size, &attempts));
    crash_note_exhaustion(size, caller);
    errno = ENOMEM;
    return NULL;
}

static NOINLINE void *resize_slowly(void *block, size_t size, const void *caller) {
    LEAVE_TO_SANITIZER(realloc, block, size);
    if (!size) {
        api_release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
        return NULL;
    }
    if (api_mode() == MODE_FORWARDING) return realloc(block, size);
    enum level level = level_for(size);
    if (!is_in_heap(block)) {
        if (accept_foreign(block, true, caller))
            return move(block, foreign_size(block), size, level, caller);
        errno = ENOMEM;
        return NULL;
    }
    if (os_in_locked_section()) return move(block, api_usable_size(block), size, level, caller);
    if (level != LEVEL_OFF || is_for_tracker(block))
        return resize_tracked(block, size, level, caller);
    void *resized = heap_resize(block, size, true);
    if (resized) return resized;
    size_t capacity = heap_block_size(block);
    resized =
        size > max_size(capacity, SMALL_MAX) ? heap_alloc_growing(PARTITION_PLAIN, size) : NULL;
    if (!resized) return move(block, capacity, size, level, caller);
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
    size_t capacity =
        heap_shortcut_is_free(fast_heaps.malloc) ? heap_small_size(PARTITION_PLAIN, block) : 0;
    if (UNLIKELY(!capacity || !size)) return resize_slowly(block, size, caller);
    return heap_small_block_fits(capacity, size) ? block
                                                 : move(block, capacity, size, LEVEL_OFF, caller);
}

bool api_resize_in_place(void *block, size_t size) {
    if (!block) return false;
    bool may_resize = api_mode() == MODE_ACTIVE && !os_in_locked_section();
    if (is_for_tracker(block)) return size == api_usable_size(block);
    return (may_resize && heap_resize(block, size, false)) || size <= api_usable_size(block);
}
