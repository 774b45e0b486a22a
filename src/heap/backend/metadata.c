#include "heap/backend/metadata.h"

#include "os/lock.h"
#include "os/private_map.h"

static struct os_lock lock;
static struct pool pool = PRIVATE_POOL;
static struct free_list free_lists[METADATA_POOLED_MAX / CACHE_LINE + 1]; /* by cache lines */

static size_t lines_for(size_t size) {
    return align_up(size, CACHE_LINE) / CACHE_LINE;
}

void *metadata_alloc(size_t size) {
    if (size > METADATA_POOLED_MAX) return os_map_private(size);
    size_t lines = lines_for(size);
    os_lock(&lock);
    void *piece = pool_reuse(&pool, &free_lists[lines], lines * CACHE_LINE, CACHE_LINE);
    os_unlock(&lock);
    return piece;
}

void metadata_free(void *piece, size_t size) {
    if (size > METADATA_POOLED_MAX) {
        os_unmap_private(piece, size);
        return;
    }
    os_lock(&lock);
    free_list_push(&free_lists[lines_for(size)], piece);
    os_unlock(&lock);
}

void *metadata_alloc_forever(size_t size, size_t alignment) {
    os_lock(&lock);
    void *piece = pool_alloc(&pool, size, alignment);
    os_unlock(&lock);
    return piece;
}

size_t metadata_mapped(void) {
    os_lock(&lock);
    size_t size = pool.mapped;
    os_unlock(&lock);
    return size;
}

void metadata_lock(void) {
    os_lock(&lock);
}

void metadata_unlock(void) {
    os_unlock(&lock);
}
