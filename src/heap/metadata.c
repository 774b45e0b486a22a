#include "heap/metadata.h"

#include "os/lock.h"
#include "os/map.h"

#define CHUNK_LEAST (256 * KB)
#define CHUNK_MOST (16 * MB)

struct free_piece {
    struct free_piece *next;
};

static struct os_lock lock;
static struct free_piece *free_pieces[METADATA_POOLED_MAX / CACHE_LINE + 1]; /* by cache lines */
static uintptr_t unused, unused_end; /* the rest of the newest chunk */
static size_t mapped;

static size_t lines_for(size_t size) {
    return align_up(size, CACHE_LINE) / CACHE_LINE;
}

/* Chunks grow with the pool, so that a large heap needs few mappings. */
static bool map_chunk(void) {
    size_t size = min_size(max_size(mapped / 4, CHUNK_LEAST), CHUNK_MOST);
    void *chunk = os_map_private(size);
    if (!chunk) chunk = os_map_private(size = CHUNK_LEAST);
    if (!chunk) return false;
    unused = (uintptr_t)chunk;
    unused_end = unused + size;
    mapped += size;
    return true;
}

static void *carve(size_t size, size_t alignment) {
    if (align_up(unused, alignment) + size > unused_end && !map_chunk()) return NULL;
    uintptr_t piece = align_up(unused, alignment);
    unused = piece + size;
    return (void *)piece;
}

void *metadata_alloc(size_t size) {
    if (size > METADATA_POOLED_MAX) return os_map_private(size);
    size_t lines = lines_for(size);
    os_lock(&lock);
    struct free_piece *piece = free_pieces[lines];
    if (piece)
        free_pieces[lines] = piece->next;
    else
        piece = carve(lines * CACHE_LINE, CACHE_LINE);
    os_unlock(&lock);
    return piece;
}

void metadata_free(void *piece, size_t size) {
    if (size > METADATA_POOLED_MAX) {
        os_unmap_private(piece, size);
        return;
    }
    struct free_piece **list = &free_pieces[lines_for(size)];
    os_lock(&lock);
    ((struct free_piece *)piece)->next = *list;
    *list = piece;
    os_unlock(&lock);
}

void *metadata_alloc_forever(size_t size, size_t alignment) {
    os_lock(&lock);
    void *piece = carve(size, alignment);
    os_unlock(&lock);
    return piece;
}

size_t metadata_mapped(void) {
    os_lock(&lock);
    size_t size = mapped;
    os_unlock(&lock);
    return size;
}

void metadata_lock(void) {
    os_lock(&lock);
}

void metadata_unlock(void) {
    os_unlock(&lock);
}
