#include "solver.h"

#include "chunk.h"

#include <pthread.h>

/* A large granule keeps searches short, and threads' blocks on separate cache lines. It wastes
 * little, because solver blocks are large. */
enum { GRANULE = 256 };

static struct {
    pthread_mutex_t lock;
    struct chunk *chunks; /* their free memory is all recorded as holes */
    size_t in_use;
    size_t peak;
} solver = {.lock = PTHREAD_MUTEX_INITIALIZER};

void solver_lock(void) {
    pthread_mutex_lock(&solver.lock);
}

void solver_unlock(void) {
    pthread_mutex_unlock(&solver.lock);
}

static bool alloc_at(struct chunk *chunk, size_t offset, size_t size) {
    if (!chunk_fill_hole(chunk, offset, size)) return false;
    solver.in_use += size;
    solver.peak = larger(solver.peak, solver.in_use);
    return true;
}

static void *alloc_locked(size_t size) {
    for (struct chunk *chunk = solver.chunks; chunk; chunk = chunk->next) {
        size_t offset = chunk_find_hole(chunk, 0, size);
        if (offset != NO_HOLE && alloc_at(chunk, offset, size)) return chunk->base + offset;
    }
    return NULL;
}

static void add(struct chunk *chunk) {
    chunk_add_hole(chunk, 0, chunk->size);
    chunk->next = solver.chunks;
    solver.chunks = chunk;
}

static void *unchecked_alloc(size_t size) {
    size = checks_footprint(size, GRANULE);
    solver_lock();
    /* If an earlier step needed several chunks, they are replaced by one while they are empty. */
    bool is_fragmented = !solver.in_use && solver.chunks && solver.chunks->next;
    void *block = is_fragmented ? NULL : alloc_locked(size);
    size_t so_far = chunk_list_size(solver.chunks);
    solver_unlock();
    if (block) return block;

    solver_collect();
    size_t wanted = is_fragmented ? so_far : chunk_next_size(first_sizes.solver, so_far);
    struct chunk *chunk = chunk_create(size, wanted, GRANULE);
    solver_lock();
    if (chunk) add(chunk);
    block = alloc_locked(size);
    solver_unlock();
    return block;
}

static bool unchecked_holds(struct scratch_kind *self, const void *block, size_t size) {
    (void)self;
    solver_lock();
    const struct chunk *chunk = *chunk_find(&solver.chunks, block);
    bool holds = chunk && chunk_is_allocated(chunk, (const char *)block - chunk->base,
                                             checks_footprint(size, GRANULE));
    solver_unlock();
    return holds;
}

static bool resize_in(struct chunk *chunk, size_t offset, size_t size, size_t new_size) {
    if (new_size > size) return alloc_at(chunk, offset + size, new_size - size);
    if (!chunk_add_hole(chunk, offset + new_size, size - new_size)) return false;
    if (checks_want_wiping()) checks_wipe(chunk->base + offset + new_size, size - new_size);
    solver.in_use -= size - new_size;
    return true;
}

static bool unchecked_resize(struct scratch_kind *self, void *block, size_t size, size_t new_size) {
    (void)self;
    solver_lock();
    struct chunk *chunk = *chunk_find(&solver.chunks, block);
    bool resized =
        chunk && resize_in(chunk, (char *)block - chunk->base, checks_footprint(size, GRANULE),
                           checks_footprint(new_size, GRANULE));
    solver_unlock();
    return resized;
}

static bool unchecked_free(struct scratch_kind *self, void *block, size_t size) {
    return unchecked_resize(self, block, size, 0);
}

static struct scratch_kind solver_kind = {"solver", false, unchecked_holds, unchecked_free,
                                          unchecked_resize};

bool solver_reserve(void) {
    solver_collect();
    struct chunk *chunk = chunk_create(first_sizes.solver, 0, GRANULE);
    if (!chunk) return false;
    solver_lock();
    add(chunk);
    solver_unlock();
    return true;
}

void solver_collect(void) {
    struct chunk *empty = NULL;
    solver_lock();
    for (struct chunk **link = &solver.chunks, *chunk; (chunk = *link);) {
        if (chunk->holes < chunk->size) {
            link = &chunk->next;
            continue;
        }
        *link = chunk->next;
        chunk->next = empty;
        empty = chunk;
    }
    solver_unlock();
    chunk_destroy_list(empty);
}

static void *solver_alloc(sumac_allocator *self, size_t size) {
    (void)self;
    void *block = unchecked_alloc(size);
    return mode_is_checking() ? checks_on_alloc(block, size, SUMAC_CALLER) : block;
}

static void solver_free(sumac_allocator *self, void *block, size_t size) {
    (void)self;
    if (mode_is_checking())
        checks_free(&solver_kind, block, size, SUMAC_CALLER);
    else if (!unchecked_free(&solver_kind, block, size))
        checks_report_invalid(&solver_kind, block, SUMAC_CALLER);
}

static size_t solver_capacity(sumac_allocator *self, void *block, size_t size) {
    (void)self, (void)block;
    return checks_capacity(size, GRANULE);
}

static bool solver_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    (void)self;
    if (mode_is_checking()) return checks_resize(&solver_kind, block, size, new_size, SUMAC_CALLER);
    return unchecked_resize(&solver_kind, block, size, new_size);
}

static void solver_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    (void)self;
    solver_lock();
    *stats = (struct sumac_allocator_stats){chunk_list_size(solver.chunks), solver.in_use,
                                            solver.peak, 0};
    for (const struct chunk *chunk = solver.chunks; chunk; chunk = chunk->next)
        stats->largest_free = larger(stats->largest_free, chunk_largest_hole(chunk));
    solver_unlock();
}

static const struct sumac_allocator_ops solver_ops = {
    .struct_size = sizeof solver_ops,
    .alloc = solver_alloc,
    .free = solver_free,
    .capacity = solver_capacity,
    .resize = solver_resize,
    .get_stats = solver_stats,
};
sumac_allocator solver_allocator = {&solver_ops};
