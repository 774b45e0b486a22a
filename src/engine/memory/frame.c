#include "frame.h"

#include "checks.h"
#include "cursor.h"
#include "system.h"
#include "thread.h"

#include <pthread.h>

/* Large enough that the lock is rare; a block over a quarter of it leaves the lease alone. */
#define LEASE_SIZE (64 * KB)

static struct {
    pthread_mutex_t lock;
    struct chunk *chunks; /* that this frame has used, newest first */
    struct chunk *unused;
    struct lease *leases;
    size_t handed_out; /* in blocks, and in what is left of the leases */
    size_t peak;
} frame = {.lock = PTHREAD_MUTEX_INITIALIZER};

void frame_lock(void) {
    pthread_mutex_lock(&frame.lock);
}

void frame_unlock(void) {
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

static void close_lease(struct lease *lease) {
    frame.handed_out -= cursor_room(lease->cursor);
    cursor_close(lease->cursor);
}

static void renew_lease(struct lease *lease, struct chunk *chunk) {
    close_lease(lease);
    size_t size = smaller(LEASE_SIZE, room(chunk));
    cursor_set(lease->cursor, chunk->base + chunk->used, size);
    chunk->used += size;
    frame.handed_out += size;
    if (lease->listed) return;
    *lease = (struct lease){lease->cursor, frame.leases, true};
    frame.leases = lease;
}

/* Takes a block, and what follows it as a new lease unless that is NULL. */
static void *take(size_t size, struct lease *lease) {
    struct chunk *chunk = chunk_with_room(size);
    if (!chunk) return NULL;
    char *block = chunk->base + chunk->used;
    chunk->used += size;
    frame.handed_out += size;
    if (lease) renew_lease(lease, chunk);
    return block;
}

static void add_unused(struct chunk *chunk) {
    chunk->next = frame.unused;
    frame.unused = chunk;
}

static void *grow_and_take(size_t size, struct lease *lease) {
    frame_lock();
    size_t so_far = chunk_list_size(frame.chunks) + chunk_list_size(frame.unused);
    frame_unlock();
    frame_collect(); /* what is unused is too small, and would pile up */
    struct chunk *chunk = chunk_create(size, chunk_next_size(system_config.frame_size, so_far),
                                       SUMAC_BLOCK_ALIGNMENT);
    frame_lock();
    if (chunk) add_unused(chunk);
    void *block = take(size, lease);
    frame_unlock();
    return block;
}

static void *slow_alloc(size_t size, const void *caller) {
    struct thread *thread = size <= LARGEST_SIZE ? thread_get() : NULL;
    if (!thread) return NULL;
    size_t step = sumac_cursor_step(nonzero(size));
    void *block;
    if (sumac_frame_cursor_bump(step, &block)) return block;

    struct lease *lease = step <= LEASE_SIZE / 4 && !checks_on() ? &thread->lease : NULL;
    frame_lock();
    block = take(step, lease);
    frame_unlock();
    if (!block) block = grow_and_take(step, lease);
    if (!checks_on()) return block;

    /* A frame block cannot leak, so it is kept out of dumps. */
    sumac_begin_forever();
    checks_born(block, nonzero(size), caller);
    sumac_end_forever();
    return block;
}

void *sumac_frame_alloc_slow(size_t size) {
    return slow_alloc(size, SUMAC_CALLER);
}

void frame_end_lease(struct lease *lease) {
    frame_lock();
    close_lease(lease);
    struct lease **link = &frame.leases;
    while (*link && *link != lease) link = &(*link)->next;
    if (*link) *link = lease->next;
    frame_unlock();
}

void frame_release(void) {
    frame_lock();
    for (; frame.leases; frame.leases = frame.leases->next) {
        close_lease(frame.leases);
        frame.leases->listed = false;
    }
    frame.peak = larger(frame.peak, frame.handed_out);
    frame.handed_out = 0;
    struct chunk *released = frame.chunks;
    frame.chunks = NULL;
    frame_unlock();

    for (struct chunk *chunk = released; chunk && checks_on(); chunk = chunk->next)
        checks_released(chunk->base, chunk->used);

    frame_lock();
    for (struct chunk *next; released; released = next) {
        next = released->next;
        released->used = 0;
        add_unused(released);
    }
    frame_unlock();
}

bool frame_reserve(void) {
    frame_collect();
    struct chunk *chunk = chunk_create(system_config.frame_size, 0, SUMAC_BLOCK_ALIGNMENT);
    if (!chunk) return false;
    frame_lock();
    add_unused(chunk);
    frame_unlock();
    return true;
}

void frame_collect(void) {
    frame_lock();
    struct chunk *unused = frame.unused;
    frame.unused = NULL;
    frame_unlock();
    chunk_destroy_list(unused);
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

/* Any block can shrink, though nothing is gained, and the newest of a lease can grow. */
static bool frame_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    if (new_size <= checks_bump_capacity(self, block, size)) return true;
    size_t step = sumac_cursor_step(size);
    void *tail;
    return (uintptr_t)block + step == cursor_top(sumac_frame_cursor) &&
           sumac_frame_cursor_bump(new_size - step, &tail);
}

static size_t largest_room(const struct chunk *chunk) {
    size_t largest = 0;
    for (; chunk; chunk = chunk->next) largest = larger(largest, room(chunk));
    return largest;
}

static void frame_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    system_start();
    frame_lock();
    stats->reserved = chunk_list_size(frame.chunks) + chunk_list_size(frame.unused);
    stats->in_use = frame.handed_out;
    for (const struct lease *lease = frame.leases; lease; lease = lease->next)
        stats->in_use -= cursor_room(lease->cursor);
    stats->peak = larger(frame.peak, stats->in_use);
    stats->largest_free = larger(larger(largest_room(frame.chunks), largest_room(frame.unused)),
                                 cursor_room(sumac_frame_cursor));
    frame_unlock();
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
