/* The public calls for frame memory, which sumac_frame_alloc reaches when its TLAB is used up. */
#include "backend/cursor.h"
#include "backend/frame_quarantine.h"
#include "thread.h"

static void *slow_alloc(size_t size, const void *caller) {
    struct thread *thread = size <= LARGEST_SIZE ? thread_get() : NULL;
    if (!thread) return NULL;
    size_t step = sumac_cursor_step(nonzero(size));
    void *block;
    if (sumac_frame_cursor_bump(step, &block)) return block;
    /* A large block leaves the TLAB alone, because renewing it would waste what is left of it. */
    if (!mode_is_checking())
        return frame_pool_alloc(step, step <= TLAB_SIZE / 4 ? &thread->tlab : NULL);

    block = frame_pool_alloc(checks_footprint(step, SUMAC_BLOCK_ALIGNMENT), NULL);
    sumac_begin_forever(); /* a frame block cannot leak, so it is kept out of dumps */
    checks_on_alloc(block, nonzero(size), caller);
    sumac_end_forever();
    if (mode_is_tracking()) frame_quarantine_note(block, nonzero(size), caller);
    return block;
}

void *sumac_frame_alloc_slow(size_t size) {
    return slow_alloc(size, SUMAC_CALLER);
}

static void *frame_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block;
    if (sumac_frame_cursor_bump(size, &block)) return block;
    return slow_alloc(size, SUMAC_CALLER);
}

static void frame_free(sumac_allocator *self, void *block, size_t size) {
    (void)self, (void)block, (void)size;
}

/* Any block can shrink, though that frees nothing. Only the newest block of a TLAB can grow. */
static bool frame_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    if (new_size < size) checks_poison((char *)block + new_size, size - new_size);
    if (new_size <= checks_bump_capacity(self, block, size)) return true;
    size_t step = sumac_cursor_step(size);
    void *tail;
    return (uintptr_t)block + step == cursor_top(sumac_frame_cursor) &&
           sumac_frame_cursor_bump(new_size - step, &tail);
}

static void frame_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    frame_pool_stats(stats);
    stats->largest_free = larger(stats->largest_free, cursor_room(sumac_frame_cursor));
}

sumac_allocator *sumac_frame_allocator(void) {
    static const struct sumac_allocator_ops ops = {
        .struct_size = sizeof ops,
        .alloc = frame_alloc,
        .free = frame_free,
        .capacity = checks_bump_capacity,
        .resize = frame_resize,
        .get_stats = frame_stats,
    };
    static sumac_allocator allocator = {&ops};
    return &allocator;
}
