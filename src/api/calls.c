#include "api/calls.h"

#include "api/crash.h"
#include "api/foreign.h"
#include "api/mode.h"
#include "api/pressure.h"
#include "api/sanitizer.h"
#include "heap/heaps.h"
#include "os/elf/dynamic_loader.h"
#include "os/output.h"
#include "track/core/sample.h"

#include <malloc.h>
#include <stdlib.h>

READ_MOSTLY _Atomic bool api_has_other_blocks;

struct request {
    struct heap *heap;
    size_t size, alignment;
    bool zeroed;
    enum track_kind kind;
    const void *caller;
};

struct heap *api_heap(uintptr_t handle, const char *function) {
    struct heap *heap = heap_with_handle(handle);
    if (LIKELY(heap)) return heap;
    const struct heap *last = heap_table_get(handle % HEAPS_MAX);
    bool was_one = last && handle % HEAPS_MAX && handle > HEAPS_MAX && handle <= last->last_handle;
    os_fatal(was_one ? "%s: the heap %p has been destroyed" : "%s: %p is not a heap", function,
             (void *)handle);
}

static uint32_t tag_now(void) {
    return scopes_tag(scopes_state());
}

/* The level at which a new block is tracked. Ask once for each block, since the call counts towards
 * the next sample. */
static inline enum level level_for(struct heap *heap, size_t size) {
    if (UNLIKELY(os_in_locked_section())) return LEVEL_OFF;
    enum level level = api_level();
    enum partition partition = tag_now() ? PARTITION_TAGGED : PARTITION_PLAIN;
    return level == LEVEL_SAMPLE && !sample_is_due(heap, partition, size) ? LEVEL_OFF : level;
}

static inline void open_malloc(void) {
    if (UNLIKELY(scopes.tag | scopes.heap))
        scopes_open_fast_paths();
    else
        fast_heaps.malloc = heap_thread.own[PARTITION_PLAIN];
}

ALWAYS_INLINE void *alloc_once(struct request request, enum level level) {
    size_t size = request.size, alignment = request.alignment;
    if (UNLIKELY(os_in_locked_section())) return emergency_alloc(size, alignment);
    if (level != LEVEL_OFF)
        return track_alloc(request.heap, size, alignment, request.zeroed, request.kind, level,
                           request.caller);
    if (api_mode() == MODE_FORWARDING)
        return request.zeroed ? calloc(1, size) : memalign(alignment, size);
    unsigned form = request.zeroed ? BLOCK_ZEROED : BLOCK_PLAIN;
    void *block = UNLIKELY(tag_now())
                      ? tagged_alloc(request.heap, tag_now(), size, alignment, form)
                      : heap_alloc_from(request.heap, PARTITION_PLAIN, size, alignment, form);
    open_malloc();
    return block;
}

static void *fail(size_t size, const void *caller) {
    crash_note_exhaustion(size, caller);
    errno = ENOMEM;
    return NULL;
}

ALWAYS_INLINE void *alloc_at_level(struct request request, enum level level) {
    unsigned attempts = 0;
    do {
        void *block = alloc_once(request, level);
        if (LIKELY(block)) return block;
    } while (api_relieve_pressure(request.size, &attempts));
    return fail(request.size, request.caller);
}

ALWAYS_INLINE void *alloc_requested(struct request request) {
    if (sanitizer_has_heap())
        return sanitizer_alloc(request.size, request.alignment, request.zeroed);
    return alloc_at_level(request, level_for(request.heap, request.size));
}

static NOINLINE struct heap *heap_for(const void *caller) {
    if (scopes.internal || os_in_locked_section() || runtime_is_caller(caller))
        return &default_heap;
    return api_heap(scopes.heap, "malloc");
}

static NOINLINE void *alloc_slowly(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                                   const void *caller) {
    struct heap *heap = UNLIKELY(scopes.heap) ? heap_for(caller) : &default_heap;
    return alloc_requested((struct request){heap, size, alignment, zeroed, kind, caller});
}

/* Nearly every malloc at `leaks` and `full` ends here. alloc_slowly is kept out of line, so that
 * this function has few registers to save. */
static NOINLINE void *alloc_tracked(size_t size, enum track_kind kind, const void *caller) {
    return api_try_tracked(size, kind, caller)
               ?: alloc_slowly(size, HEAP_ALIGNMENT, false, kind, caller);
}

ALWAYS_INLINE void *alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                          const void *caller) {
    if (level_now() >= LEVEL_LEAKS && !zeroed && alignment <= HEAP_ALIGNMENT)
        return alloc_tracked(size, kind, caller);
    return alloc_slowly(size, alignment, zeroed, kind, caller);
}

void *api_alloc_from(struct heap *heap, size_t size, size_t alignment, bool zeroed,
                     const void *caller) {
    struct track_form form = {TRACK_MALLOC, heap->number};
    void *block = zeroed || alignment > HEAP_ALIGNMENT ? NULL : track_try_alloc(size, form, caller);
    if (block) return block;
    return alloc_requested((struct request){heap, size, alignment, zeroed, TRACK_MALLOC, caller});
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

static NOINLINE void *malloc_tagged(size_t size, const void *caller) {
    void *block = api_try_tagged(size, caller);
    return LIKELY(block) ? tagged_begin(fast_heaps.tagged, block, scopes.tag, size)
                         : api_alloc(size, HEAP_ALIGNMENT, false, TRACK_MALLOC, caller);
}

void *api_malloc_again(size_t size, const void *caller) {
    if (scopes.tag) return malloc_tagged(size, caller);
    void *block = api_try_set_heap(size, caller);
    return block ? block : api_alloc(size, HEAP_ALIGNMENT, false, TRACK_MALLOC, caller);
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
    return tracker_has_started() && !partition_is_untracked(heap_partition_at(block));
}

static inline bool is_tagged(const void *block) {
    return LOAD_RELAXED(api_has_other_blocks) && heap_partition_at(block) == PARTITION_TAGGED;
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
    if (UNLIKELY(is_tagged(block))) return tagged_free(block);
    bool freed = is_for_tracker(block) ? track_free(block, size, kind, caller) : heap_free(block);
    if (fast_heaps.free == &no_heap) fast_heaps.free = heap_thread.own[PARTITION_PLAIN];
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

static NOINLINE void free_other(void *block, size_t size, const void *caller) {
    if (!api_try_free_again(block)) api_release(block, size, TRACK_MALLOC, caller);
}

void api_free_again(void *block, size_t size, const void *caller) {
    if (LOAD_RELAXED(api_has_other_blocks)) return free_other(block, size, caller);
    api_release(block, size, TRACK_MALLOC, caller);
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
    if (is_tagged(block)) return tagged_describe(block).size;
    return is_for_tracker(block) ? track_block_size(block) : heap_block_size(block);
}

static NOINLINE void *alloc_to_move(const void *block, size_t size, bool shrinking,
                                    enum level level, const void *caller) {
    struct request request = {heap_at(block), size, HEAP_ALIGNMENT, false, TRACK_MALLOC, caller};
    /* Shrinking must not fail, or run the low-memory callback. */
    return shrinking ? alloc_once(request, level) : alloc_at_level(request, level);
}

/* `own` is a plain thread heap of the block's heap, or no_heap. */
ALWAYS_INLINE void *move(struct thread_heap *own, void *block, size_t capacity, size_t size,
                         enum level level, const void *caller) {
    void *moved = heap_try_alloc(own, size);
    if (!moved) moved = alloc_to_move(block, size, size <= capacity, level, caller);
    if (!moved) return size <= capacity ? block : NULL;
    memcpy(moved, block, min_size(capacity, size));
    if (!heap_try_free(own, block)) api_release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
    return moved;
}

static void *move_slowly(void *block, size_t capacity, size_t size, enum level level,
                         const void *caller) {
    return move(&no_heap, block, capacity, size, level, caller);
}

/* Resizes a block that is, or is to become, tracked or tagged. */
static void *resize_counted(void *block, size_t size, enum level level, const void *caller) {
    bool is_tracked = level != LEVEL_OFF || is_for_tracker(block);
    unsigned attempts = 0;
    do {
        void *resized = is_tracked ? track_realloc(block, size, level, caller)
                                   : tagged_resize(block, tag_now(), size);
        if (LIKELY(resized)) return resized;
    } while (api_relieve_pressure(size, &attempts));
    return fail(size, caller);
}

static NOINLINE void *resize_slowly(void *block, size_t size, const void *caller) {
    LEAVE_TO_SANITIZER(realloc, block, size);
    if (!size) {
        api_release(block, TRACK_NO_SIZE, TRACK_MALLOC, caller);
        return NULL;
    }
    if (api_mode() == MODE_FORWARDING) return realloc(block, size);
    struct heap *heap = heap_at(block);
    enum level level = level_for(heap, size);
    if (!is_in_heap(block)) {
        if (accept_foreign(block, true, caller))
            return move_slowly(block, foreign_size(block), size, level, caller);
        errno = ENOMEM;
        return NULL;
    }
    if (os_in_locked_section())
        return move_slowly(block, api_usable_size(block), size, level, caller);
    if (level != LEVEL_OFF || is_for_tracker(block) || tag_now() || is_tagged(block))
        return resize_counted(block, size, level, caller);
    void *resized = heap_resize(block, size, true);
    if (resized) return resized;
    size_t capacity = heap_block_size(block);
    if (size > max_size(capacity, SMALL_MAX))
        resized = heap_alloc_from(heap, PARTITION_PLAIN, size, HEAP_ALIGNMENT, BLOCK_GROWING);
    if (!resized)
        return move(thread_heap_in(heap, PARTITION_PLAIN) ?: &no_heap, block, capacity, size, level,
                    caller);
    heap_copy(resized, block, capacity);
    heap_free(block);
    return resized;
}

static COLD void *resize_for_loader(void *block, size_t size, const void *caller) {
    KEEP_VECTORS();
    return resize_slowly(block, size, caller);
}

/* `own` is the calling thread's plain thread heap in the heap that the small block belongs to. */
ALWAYS_INLINE void *resize_small(struct thread_heap *own, void *block, size_t capacity, size_t size,
                                 const void *caller) {
    return heap_small_block_fits(capacity, size)
               ? block
               : move(own, block, capacity, size, LEVEL_OFF, caller);
}

static NOINLINE void *resize_again(void *block, size_t size, const void *caller) {
    const struct span *slab = size && !scopes.tag ? heap_slab_at(PARTITION_PLAIN, block) : NULL;
    struct thread_heap *own =
        slab ? thread_heap_at_hand(span_heap(slab), PARTITION_PLAIN) : &no_heap;
    return slab && heap_shortcut_is_free(own)
               ? resize_small(own, block, slab->block_size, size, caller)
               : resize_slowly(block, size, caller);
}

void *api_resize(void *block, size_t size, const void *caller) {
    if (os_must_keep_vectors(caller)) return resize_for_loader(block, size, caller);
    size_t capacity =
        heap_shortcut_is_free(fast_heaps.malloc) ? heap_small_size(PARTITION_PLAIN, block) : 0;
    if (LIKELY(capacity && size))
        return resize_small(fast_heaps.malloc, block, capacity, size, caller);
    return (LOAD_RELAXED(api_has_other_blocks) ? resize_again : resize_slowly)(block, size, caller);
}

bool api_resize_in_place(void *block, size_t size) {
    if (!block) return false;
    bool may_resize = api_mode() == MODE_ACTIVE && !os_in_locked_section();
    if (is_for_tracker(block) || is_tagged(block)) return size == api_usable_size(block);
    return (may_resize && heap_resize(block, size, false)) || size <= api_usable_size(block);
}
