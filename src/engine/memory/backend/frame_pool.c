#include "frame_pool.h"

#include "chunk.h"
#include "cursor.h"
#include "frame_quarantine.h"

#include <pthread.h>

static struct {
    pthread_mutex_t lock;
    struct chunk *chunks; /* those that this frame has used, newest first */
    struct chunk *unused;
    struct tlab *tlabs;
    size_t handed_out; /* bytes in blocks and in the unused parts of TLABs */
    size_t peak;
} frame = {.lock = PTHREAD_MUTEX_INITIALIZER};

void frame_pool_lock(void) {
    pthread_mutex_lock(&frame.lock);
}

void frame_pool_unlock(void) {
    pthread_mutex_unlock(&frame.lock);
}

static size_t room(const struct chunk *chunk) {
    return chunk->size - chunk->used;
}

static struct chunk *chunk_with_room(size_t size) {
    for (struct chunk *chunk = frame.chunks; chunk; chunk = chunk->next)
        if (room(chunk) >= size) return chunk;
    struct chunk **link = &frame.unused;
    while (*link && (*link)->size < size) link = &(*link)->next;
    struct chunk *chunk = *link;
    if (!chunk) return NULL;
    *link = chunk->next;
    chunk->next = frame.chunks;
    return frame.chunks = chunk;
}

static void close_tlab(struct tlab *tlab) {
    frame.handed_out -= cursor_room(tlab->cursor);
    cursor_close(tlab->cursor);
}

static void refill_tlab(struct tlab *tlab, struct chunk *chunk) {
    close_tlab(tlab);
    size_t size = smaller(TLAB_SIZE, room(chunk));
    cursor_set(tlab->cursor, chunk->base + chunk->used, size);
    chunk->used += size;
    frame.handed_out += size;
    if (tlab->listed) return;
    *tlab = (struct tlab){tlab->cursor, frame.tlabs, true};
    frame.tlabs = tlab;
}

/* Returns NULL if no chunk has room. */
static void *alloc_locked(size_t size, struct tlab *tlab) {
    struct chunk *chunk = chunk_with_room(size);
    if (!chunk) return NULL;
    char *block = chunk->base + chunk->used;
    chunk->used += size;
    frame.handed_out += size;
    if (tlab) refill_tlab(tlab, chunk);
    return block;
}

static void add_unused(struct chunk *chunk) {
    chunk->next = frame.unused;
    frame.unused = chunk;
}

static void destroy_unused(void) {
    frame_pool_lock();
    struct chunk *unused = frame.unused;
    frame.unused = NULL;
    frame_pool_unlock();
    chunk_destroy_list(unused);
}

static void *grow_and_alloc(size_t size, struct tlab *tlab) {
    frame_pool_lock();
    size_t so_far = chunk_list_size(frame.chunks) + chunk_list_size(frame.unused);
    frame_pool_unlock();
    destroy_unused(); /* they are too small, and would accumulate */
    struct chunk *chunk =
        chunk_create(size, chunk_next_size(first_sizes.frame, so_far), SUMAC_BLOCK_ALIGNMENT);
    frame_pool_lock();
    if (chunk) add_unused(chunk);
    void *block = alloc_locked(size, tlab);
    frame_pool_unlock();
    return block;
}

void *frame_pool_alloc(size_t size, struct tlab *tlab) {
    frame_pool_lock();
    void *block = alloc_locked(size, tlab);
    frame_pool_unlock();
    return block ? block : grow_and_alloc(size, tlab);
}

void frame_pool_remove_tlab(struct tlab *tlab) {
    frame_pool_lock();
    close_tlab(tlab);
    struct tlab **link = &frame.tlabs;
    while (*link && *link != tlab) link = &(*link)->next;
    if (*link) *link = tlab->next;
    frame_pool_unlock();
}

static void wipe_if_wanted(struct chunk *chunk) {
    for (; chunk; chunk = chunk->next) {
        chunk->dirty = larger(chunk->dirty, chunk->used);
        if (!checks_want_wiping()) continue;
        checks_wipe(chunk->base, chunk->dirty);
        chunk->dirty = 0;
    }
}

void frame_pool_release(const void *caller) {
    frame_pool_lock();
    for (; frame.tlabs; frame.tlabs = frame.tlabs->next) {
        close_tlab(frame.tlabs);
        frame.tlabs->listed = false;
    }
    frame.peak = larger(frame.peak, frame.handed_out);
    frame.handed_out = 0;
    struct chunk *released = frame.chunks;
    frame.chunks = NULL;
    frame_pool_unlock();

    for (struct chunk *chunk = released; chunk && mode_is_checking(); chunk = chunk->next)
        checks_on_release(chunk->base, chunk->used);
    wipe_if_wanted(released);
    if (mode_is_tracking() || mode_keeps_blocks_apart())
        released = frame_quarantine_rotate(released, caller);

    frame_pool_lock();
    for (struct chunk *next; released; released = next) {
        next = released->next;
        released->used = 0;
        add_unused(released);
    }
    frame_pool_unlock();
}

bool frame_pool_reserve(void) {
    frame_pool_collect();
    struct chunk *chunk = chunk_create(first_sizes.frame, 0, SUMAC_BLOCK_ALIGNMENT);
    if (!chunk) return false;
    frame_pool_lock();
    add_unused(chunk);
    frame_pool_unlock();
    return true;
}

void frame_pool_collect(void) {
    frame_quarantine_drain();
    destroy_unused();
}

static size_t largest_room(const struct chunk *chunk) {
    size_t largest = 0;
    for (; chunk; chunk = chunk->next) largest = larger(largest, room(chunk));
    return largest;
}

void frame_pool_stats(struct sumac_allocator_stats *stats) {
    frame_pool_lock();
    stats->reserved =
        chunk_list_size(frame.chunks) + chunk_list_size(frame.unused) + frame_quarantine_size();
    stats->in_use = frame.handed_out;
    for (const struct tlab *tlab = frame.tlabs; tlab; tlab = tlab->next)
        stats->in_use -= cursor_room(tlab->cursor);
    stats->peak = larger(frame.peak, stats->in_use);
    stats->largest_free = larger(largest_room(frame.chunks), largest_room(frame.unused));
    frame_pool_unlock();
}
