#include "frame_pool.h"

#include "chunk.h"

#include <pthread.h>

/* The memory that one end of a frame will release. */
struct generation {
    struct chunk *chunks; /* newest first */
    size_t handed_out;    /* bytes in blocks and in the unused parts of TLABs */
};

static struct {
    pthread_mutex_t lock;
    struct generation generations[SUMAC_MOST_FRAMES]; /* [n] has n + 1 frames left */
    struct chunk *unused;
    struct tlabs *tlabs;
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

static struct chunk *chunk_with_room(struct generation *generation, size_t size) {
    for (struct chunk *chunk = generation->chunks; chunk; chunk = chunk->next)
        if (room(chunk) >= size) return chunk;
    struct chunk **link = &frame.unused;
    while (*link && (*link)->size < size) link = &(*link)->next;
    struct chunk *chunk = *link;
    if (!chunk) return NULL;
    *link = chunk->next;
    chunk->next = generation->chunks;
    return generation->chunks = chunk;
}

static void close_tlab(struct tlabs *tlabs, unsigned index) {
    frame.generations[index].handed_out -= cursor_room(&tlabs->cursors[index]);
    cursor_close(&tlabs->cursors[index]);
}

static void close_tlabs(struct tlabs *tlabs) {
    for (unsigned i = 0; i < SUMAC_MOST_FRAMES; i++) close_tlab(tlabs, i);
    tlabs->listed = false;
}

static void refill_tlab(struct tlabs *tlabs, unsigned index, struct chunk *chunk) {
    close_tlab(tlabs, index);
    size_t size = smaller(TLAB_SIZE, room(chunk));
    cursor_set(&tlabs->cursors[index], chunk->base + chunk->used, size);
    chunk->used += size;
    frame.generations[index].handed_out += size;
    if (tlabs->listed) return;
    tlabs->listed = true;
    tlabs->next = frame.tlabs;
    frame.tlabs = tlabs;
}

/* Returns NULL if no chunk has room. */
static void *alloc_locked(struct frame_request request) {
    struct generation *generation = &frame.generations[request.frames - 1];
    struct chunk *chunk = chunk_with_room(generation, request.size);
    if (!chunk) return NULL;
    char *block = chunk->base + chunk->used;
    chunk->used += request.size;
    generation->handed_out += request.size;
    if (request.tlabs) refill_tlab(request.tlabs, request.frames - 1, chunk);
    if (request.record) frame_record_attach(request.record, chunk, block);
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

static void *grow_and_alloc(struct frame_request request) {
    frame_pool_lock();
    size_t so_far = chunk_list_size(frame.generations[request.frames - 1].chunks) +
                    chunk_list_size(frame.unused);
    frame_pool_unlock();
    destroy_unused(); /* the unused chunks are too small, and would accumulate */
    struct chunk *chunk = chunk_create(request.size, chunk_next_size(first_sizes.frame, so_far),
                                       SUMAC_BLOCK_ALIGNMENT);
    frame_pool_lock();
    if (chunk) add_unused(chunk);
    void *block = alloc_locked(request);
    frame_pool_unlock();
    return block;
}

void *frame_pool_alloc(struct frame_request request) {
    frame_pool_lock();
    void *block = alloc_locked(request);
    frame_pool_unlock();
    return block ? block : grow_and_alloc(request);
}

void frame_pool_remove_tlabs(struct tlabs *tlabs) {
    frame_pool_lock();
    close_tlabs(tlabs);
    struct tlabs **link = &frame.tlabs;
    while (*link && *link != tlabs) link = &(*link)->next;
    if (*link) *link = tlabs->next;
    frame_pool_unlock();
}

static size_t in_use(void) {
    size_t bytes = 0;
    for (unsigned i = 0; i < SUMAC_MOST_FRAMES; i++) {
        bytes += frame.generations[i].handed_out;
        for (const struct tlabs *tlabs = frame.tlabs; tlabs; tlabs = tlabs->next)
            bytes -= cursor_room(&tlabs->cursors[i]);
    }
    return bytes;
}

/* Takes one frame off the life of every generation, and returns the chunks of the generation that
 * has no frames left. */
static struct chunk *age_generations(void) {
    frame_pool_lock();
    for (; frame.tlabs; frame.tlabs = frame.tlabs->next) close_tlabs(frame.tlabs);
    frame.peak = larger(frame.peak, in_use());
    struct chunk *released = frame.generations[0].chunks;
    for (unsigned i = 1; i < SUMAC_MOST_FRAMES; i++)
        frame.generations[i - 1] = frame.generations[i];
    frame.generations[SUMAC_MOST_FRAMES - 1] = (struct generation){0};
    frame_pool_unlock();
    return released;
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
    struct chunk *released = age_generations();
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

void frame_pool_stats(unsigned frames, struct sumac_allocator_stats *stats) {
    frame_pool_lock();
    stats->reserved = chunk_list_size(frame.unused) + frame_quarantine_size();
    for (unsigned i = 0; i < SUMAC_MOST_FRAMES; i++)
        stats->reserved += chunk_list_size(frame.generations[i].chunks);
    stats->largest_free =
        larger(largest_room(frame.unused), largest_room(frame.generations[frames - 1].chunks));
    stats->in_use = in_use();
    stats->peak = larger(frame.peak, stats->in_use);
    frame_pool_unlock();
}
