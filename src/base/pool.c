#include "base/pool.h"

#define CHUNK_MIN (256 * KB)
#define CHUNK_MAX (16 * MB)

/* Chunks grow with the pool, so that a large one needs few mappings. */
static bool map_chunk(struct pool *pool, size_t needed) {
    size_t least = max_size(needed, CHUNK_MIN);
    size_t size = max_size(min_size(pool->mapped, CHUNK_MAX), least);
    void *chunk = pool->mapper->map(size);
    if (!chunk) chunk = pool->mapper->map(size = least);
    if (!chunk) return false;
    pool->unused = (struct range){(uintptr_t)chunk, (uintptr_t)chunk + size};
    pool->mapped += size;
    return true;
}

void *pool_alloc(struct pool *pool, size_t size, size_t alignment) {
    bool has_room = align_up(pool->unused.start, alignment) + size <= pool->unused.end;
    if (!has_room && !map_chunk(pool, size)) return NULL;
    uintptr_t piece = align_up(pool->unused.start, alignment);
    pool->unused.start = piece + size;
    return (void *)piece;
}

/* The header at the start of each chunk of a shared_pool. */
struct shared_chunk {
    _Atomic uintptr_t unused; /* relaxed: the memory is zero, and has had no other user */
    uintptr_t end;
    size_t mapped; /* bytes in this chunk and the earlier ones */
};

static void *take_piece(struct shared_chunk *chunk, size_t size, size_t alignment) {
    for (uintptr_t unused = LOAD_RELAXED(chunk->unused);;) {
        uintptr_t piece = align_up(unused, alignment);
        if (piece + size > chunk->end) return NULL;
        if (atomic_compare_exchange_weak(&chunk->unused, &unused, piece + size))
            return (void *)piece;
    }
}

void *shared_pool_alloc(struct shared_pool *pool, size_t size, size_t alignment) {
    struct shared_chunk *chunk = atomic_load_explicit(&pool->newest, memory_order_acquire);
    for (;;) {
        void *piece = chunk ? take_piece(chunk, size, alignment) : NULL;
        if (piece) return piece;
        struct pool fresh = {pool->mapper, .mapped = chunk ? chunk->mapped : 0};
        if (!map_chunk(&fresh, sizeof *chunk + alignment + size)) return NULL;
        struct shared_chunk *added = (struct shared_chunk *)fresh.unused.start;
        *added = (struct shared_chunk){(uintptr_t)(added + 1), fresh.unused.end, fresh.mapped};
        if (atomic_compare_exchange_strong(&pool->newest, &chunk, added))
            chunk = added;
        else
            pool->mapper->unmap(added, fresh.unused.end - fresh.unused.start);
    }
}

void *recycler_reuse(struct recycler *recycler) {
    struct recycled *piece = recycler->spare;
    if (!piece) piece = atomic_exchange_explicit(&recycler->returned, NULL, memory_order_acquire);
    if (piece) recycler->spare = piece->next;
    return piece;
}

void *recycler_make(struct recycler *recycler, struct shared_pool *pool, size_t size) {
    struct recycled *piece = shared_pool_alloc(pool, size, CACHE_LINE);
    if (!piece) return NULL;
    piece->home = recycler;
    recycler->made++;
    return piece;
}

void recycler_give_back(struct recycled *piece) {
    piece->next = LOAD_RELAXED(piece->home->returned);
    while (!atomic_compare_exchange_weak_explicit(&piece->home->returned, &piece->next, piece,
                                                  memory_order_release, memory_order_relaxed))
        continue;
}
