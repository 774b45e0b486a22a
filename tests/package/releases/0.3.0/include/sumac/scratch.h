/* Stack and frame memory, whose allocations are inlined and only move a pointer. Both grow when
 * they run out, and return NULL only when the heap is exhausted. Blocks are aligned to
 * SUMAC_BLOCK_ALIGNMENT. <sumac/router.h> says when to use each, and which mistakes are caught. */
#ifndef SUMAC_SCRATCH_H
#define SUMAC_SCRATCH_H

#include <sumac/allocator.h>

SUMAC_BEGIN_C

/* These allocate from and free to the calling thread's stack slot, and can replace alloca. They
 * follow the slot if the game replaces its allocator. Free blocks on the same thread, newest first,
 * with their own sizes, or release them all with a mark. */
static inline void *sumac_stack_alloc(size_t size);
static inline void sumac_stack_free(void *block, size_t size);

/* A position in one thread's stack. Its contents are private. */
typedef struct sumac_mark {
    uintptr_t opaque[2];
} sumac_mark;

/* Returns the current position of the calling thread's stack. Until the mark has been released,
 * blocks from before the mark must be neither freed nor resized. */
SUMAC_API sumac_mark sumac_stack_mark(void);

/* Frees everything that this thread has put on its stack since `mark`. The mark stays valid, and
 * can be released again. */
SUMAC_API void sumac_stack_release(sumac_mark mark);

/* Returns a block that any thread may use until the next sumac_end_frame releases it. No thread may
 * call this while another is ending a frame. A thread takes a lock once for each 64 KB, and for a
 * block over 16 KB that does not fit in its current 64 KB. */
static inline void *sumac_frame_alloc(size_t size);

/* Frame memory as an allocator, for the calls of <sumac/allocator.h>. Freeing a block does
 * nothing. */
SUMAC_API sumac_allocator *sumac_frame_allocator(void);

/* The most frames for which frame memory can last. */
#define SUMAC_MOST_FRAMES 8

/* Returns frame memory that lasts for `frames` calls of sumac_end_frame, the last of which releases
 * it. So 1 is ordinary frame memory, and 2 suits a render thread that runs one frame behind. The
 * game must still wait for that thread before it ends the block's last frame. This call is not
 * inlined.
 *
 * With 2 or more frames, a thread may allocate while another is ending a frame, and that end may
 * then count as the block's first. So a render thread must use this call, and never
 * sumac_frame_alloc.
 *
 * If `frames` is not from 1 to SUMAC_MOST_FRAMES, this prints a message and returns NULL. */
SUMAC_API void *sumac_frame_alloc_for(unsigned frames, size_t size);

/* The memory of sumac_frame_alloc_for as an allocator. NULL, with a message, if `frames` is bad. */
SUMAC_API sumac_allocator *sumac_frame_allocator_for(unsigned frames);

/* The rest is not for direct use.
 *
 * Programs compile this code in, so it is part of the ABI. There are two cursors, which move
 * upwards in steps of 16 bytes. Everything else is behind the slow calls. The library can send
 * every call there by closing a cursor, which sets `top` and `limit` to 1. It does that while
 * checking. */
struct sumac_cursor {
    uintptr_t top;
    uintptr_t limit;
};

SUMAC_API extern __thread struct sumac_cursor sumac_stack_cursor
    __attribute__((tls_model("initial-exec")));

/* sumac_end_frame closes other threads' frame cursors, and statistics read them. So the frame
 * cursor is in the heap and not in TLS, and is read and written with relaxed atomics. */
SUMAC_API extern __thread struct sumac_cursor *sumac_frame_cursor
    __attribute__((tls_model("initial-exec")));

SUMAC_API void *sumac_stack_alloc_slow(size_t size);
SUMAC_API void sumac_stack_free_slow(void *block, size_t size);
SUMAC_API void *sumac_frame_alloc_slow(size_t size);

/* Rounds a size up to a whole step. The result is 0 if the size is 0 or overflows. */
static inline size_t sumac_cursor_step(size_t size) {
    return (size + (SUMAC_BLOCK_ALIGNMENT - 1)) & ~(size_t)(SUMAC_BLOCK_ALIGNMENT - 1);
}

/* The room, limit - top, is a multiple of the step. So the one comparison also rejects a size of 0
 * and a size that would overflow. */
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

/* This compares addresses and does not compute the room, so that a cursor which another thread
 * closes meanwhile stays closed. */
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
