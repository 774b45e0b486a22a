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
    if (!pool_has_room(pool, size, alignment) && !map_chunk(pool, size)) return NULL;
    uintptr_t piece = align_up(pool->unused.start, alignment);
    pool->unused.start = piece + size;
    return (void *)piece;
}
