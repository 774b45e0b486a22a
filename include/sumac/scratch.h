/* Stack and frame memory: inlined pointer bumps. Both grow when they run out, and return NULL only
 * when the heap is exhausted. Blocks are aligned to SUMAC_BLOCK_ALIGNMENT. */
#ifndef SUMAC_SCRATCH_H
#define SUMAC_SCRATCH_H

#include <sumac/allocator.h>

SUMAC_BEGIN_C

/* The calling thread's stack slot. Free blocks in reverse order, or release them with a mark. */
static inline void *sumac_stack_alloc(size_t size);
static inline void sumac_stack_free(void *block, size_t size);

typedef struct sumac_mark {
    uintptr_t opaque[2];
} sumac_mark;

/* Releasing frees all that the thread has put on its stack since the mark, which stays valid.
 * Until then, blocks from before the mark must be neither freed nor resized. */
SUMAC_API sumac_mark sumac_stack_mark(void);
SUMAC_API void sumac_stack_release(sumac_mark mark);

/* A block that any thread may use until sumac_end_frame releases it. */
static inline void *sumac_frame_alloc(size_t size);

/* Frame memory behind the allocator interface. Its free does nothing. */
SUMAC_API sumac_allocator *sumac_frame_allocator(void);

#define SUMAC_MOST_FRAMES 8

/* Frame memory that lasts for `frames` calls of sumac_end_frame, of which the last releases it. So
 * 1 is ordinary frame memory, and 2 suits a render thread that runs one frame behind.
 *
 * With 2 or more, a thread may allocate while another ends a frame. That end may then be the first
 * of the block's. If `frames` is not from 1 to SUMAC_MOST_FRAMES, these say so and return NULL. */
SUMAC_API void *sumac_frame_alloc_for(unsigned frames, size_t size);
SUMAC_API sumac_allocator *sumac_frame_allocator_for(unsigned frames);

/* The rest is not for direct use.
 *
 * Programs compile it in, so it is part of the ABI: two cursors that move upwards in steps of 16.
 * Everything else is behind the slow calls, and the library can send every call there by closing a
 * cursor (top and limit 1), as it does while checking. */
struct sumac_cursor {
    uintptr_t top;
    uintptr_t limit;
};

SUMAC_API extern __thread struct sumac_cursor sumac_stack_cursor
    __attribute__((tls_model("initial-exec")));

/* The end of the frame closes other threads' frame cursors and statistics read them, so this one
 * is in the heap, and is read and written as relaxed atomics. */
SUMAC_API extern __thread struct sumac_cursor *sumac_frame_cursor
    __attribute__((tls_model("initial-exec")));

SUMAC_API void *sumac_stack_alloc_slow(size_t size);
SUMAC_API void sumac_stack_free_slow(void *block, size_t size);
SUMAC_API void *sumac_frame_alloc_slow(size_t size);

/* 0 for a size of 0, and for one that overflows. */
static inline size_t sumac_cursor_step(size_t size) {
    return (size + (SUMAC_BLOCK_ALIGNMENT - 1)) & ~(size_t)(SUMAC_BLOCK_ALIGNMENT - 1);
}

/* The room is a multiple of the step, so one comparison also rejects 0 and sizes that overflow. */
static inline bool sumac_cursor_bump(struct sumac_cursor *cursor, size_t size, void **block) {
    uintptr_t top = cursor->top;
    if (__builtin_expect(size - 1 >= cursor->limit - top, 0)) return false;
    cursor->top = top + sumac_cursor_step(size);
    *block = (void *)top;
    return true;
}

static inline bool sumac_cursor_pop(struct sumac_cursor *cursor, void *block, size_t size) {
    if (__builtin_expect((uintptr_t)block + sumac_cursor_step(size) != cursor->top, 0))
        return false;
    cursor->top = (uintptr_t)block;
    return true;
}

/* This compares addresses, so that a cursor which another thread closes meanwhile stays closed. */
static inline bool sumac_frame_cursor_bump(struct sumac_cursor *cursor, size_t size, void **block) {
    uintptr_t top = __atomic_load_n(&cursor->top, __ATOMIC_RELAXED);
    uintptr_t next = top + sumac_cursor_step(size);
    if (__builtin_expect(next <= top, 0)) return false;
    if (__builtin_expect(next > __atomic_load_n(&cursor->limit, __ATOMIC_RELAXED), 0)) return false;
    __atomic_store_n(&cursor->top, next, __ATOMIC_RELAXED);
    *block = (void *)top;
    return true;
}

static inline void *sumac_stack_alloc(size_t size) {
    void *block;
    if (sumac_cursor_bump(&sumac_stack_cursor, size, &block)) return block;
    return sumac_stack_alloc_slow(size);
}

static inline void sumac_stack_free(void *block, size_t size) {
    if (!sumac_cursor_pop(&sumac_stack_cursor, block, size)) sumac_stack_free_slow(block, size);
}

static inline void *sumac_frame_alloc(size_t size) {
    void *block;
    if (sumac_frame_cursor_bump(sumac_frame_cursor, size, &block)) return block;
    return sumac_frame_alloc_slow(size);
}

SUMAC_END_C

#endif
