/* The public calls for frame memory, which sumac_frame_alloc reaches when its TLAB is used up. */
#include "chunk.h"
#include "thread.h"

struct frame_allocator {
    sumac_allocator base;
    unsigned frames;
};

static unsigned frames_of(const sumac_allocator *self) {
    return ((const struct frame_allocator *)self)->frames;
}

/* The cursors of thread_empty are read-only, but they have no room and so are never written. */
static struct sumac_cursor *own_cursor(unsigned frames) {
    return (struct sumac_cursor *)&thread_peek()->tlabs.cursors[frames - 1];
}

static void *checked_alloc(unsigned frames, size_t size, const void *caller) {
    struct frame_record *record = mode_is_tracking() ? frame_record_create(size, caller) : NULL;
    void *block = frame_pool_alloc((struct frame_request){
        frames, checks_footprint(size, SUMAC_BLOCK_ALIGNMENT), .record = record});
    if (!block) sumac_free(record);
    sumac_begin_forever(); /* a frame block cannot leak, so it is kept out of dumps */
    checks_on_alloc(block, size, caller);
    sumac_end_forever();
    return block;
}

__attribute__((noinline)) static void *slow_alloc(unsigned frames, size_t size,
                                                  const void *caller) {
    struct thread *thread = size <= LARGEST_SIZE ? thread_get() : NULL;
    if (!thread) return NULL;
    if (mode_is_checking()) return checked_alloc(frames, nonzero(size), caller);
    size_t step = sumac_cursor_step(nonzero(size));
    void *block;
    if (sumac_frame_cursor_bump(own_cursor(frames), step, &block)) return block;
    /* A large block leaves the TLAB alone, because renewing it would waste what is left of it. */
    return frame_pool_alloc((struct frame_request){
        frames, step, .tlabs = step <= TLAB_SIZE / 4 ? &thread->tlabs : NULL});
}

void *sumac_frame_alloc_slow(size_t size) {
    return slow_alloc(1, size, SUMAC_CALLER);
}

static bool check_frames(unsigned frames, const char *call, const void *caller) {
    if (frames >= 1 && frames <= SUMAC_MOST_FRAMES) return true;
    misuse_report(caller, NULL, 0,
                  "%s: frame memory lasts from 1 to %d frames, not %u; use a heap for what must "
                  "last longer",
                  call, SUMAC_MOST_FRAMES, frames);
    return false;
}

void *sumac_frame_alloc_for(unsigned frames, size_t size) {
    if (!check_frames(frames, __func__, SUMAC_CALLER)) return NULL;
    void *block;
    if (sumac_frame_cursor_bump(own_cursor(frames), size, &block)) return block;
    return slow_alloc(frames, size, SUMAC_CALLER);
}

static void *frame_alloc(sumac_allocator *self, size_t size) {
    void *block;
    if (sumac_frame_cursor_bump(own_cursor(frames_of(self)), size, &block)) return block;
    return slow_alloc(frames_of(self), size, SUMAC_CALLER);
}

static void frame_free(sumac_allocator *self, void *block, size_t size) {
    (void)self, (void)block, (void)size;
}

/* Any block can shrink, though that frees nothing. Only the newest block of a TLAB can grow. */
static bool frame_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    if (new_size < size) checks_poison((char *)block + new_size, size - new_size);
    if (new_size <= checks_bump_capacity(self, block, size)) return true;
    struct sumac_cursor *cursor = own_cursor(frames_of(self));
    size_t step = sumac_cursor_step(size);
    void *tail;
    return (uintptr_t)block + step == cursor_top(cursor) &&
           sumac_frame_cursor_bump(cursor, new_size - step, &tail);
}

static void frame_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    frame_pool_stats(frames_of(self), stats);
    stats->largest_free = larger(stats->largest_free, cursor_room(own_cursor(frames_of(self))));
}

static const struct sumac_allocator_ops ops = {
    .struct_size = sizeof ops,
    .alloc = frame_alloc,
    .free = frame_free,
    .capacity = checks_bump_capacity,
    .resize = frame_resize,
    .get_stats = frame_stats,
};

static struct frame_allocator allocators[] = {{{&ops}, 1}, {{&ops}, 2}, {{&ops}, 3}, {{&ops}, 4},
                                              {{&ops}, 5}, {{&ops}, 6}, {{&ops}, 7}, {{&ops}, 8}};
_Static_assert(ARRAY_LENGTH(allocators) == SUMAC_MOST_FRAMES, "each lifetime has an allocator");

sumac_allocator *sumac_frame_allocator(void) {
    return &allocators[0].base;
}

sumac_allocator *sumac_frame_allocator_for(unsigned frames) {
    return check_frames(frames, __func__, SUMAC_CALLER) ? &allocators[frames - 1].base : NULL;
}
