/* A chunk is one internal block of the heap, from which scratch blocks are cut. It has a bit for
 * each granule, set where there is a hole: a free range that blocks may surround. The bits are kept
 * apart from the memory, so holes can be filled and poisoned. A chunk has no lock of its own. */
#pragma once

#include "sizes.h"

#define NO_HOLE SIZE_MAX

struct chunk {
    struct chunk *next;
    char *base;     /* aligned to the granule */
    size_t size;    /* from base; whole granules */
    size_t used;    /* for owners that bump: how far they have come */
    size_t holes;   /* bytes in holes */
    unsigned shift; /* the granule is 1 << shift bytes */
    unsigned long bits[];
};

/* A chunk without holes, of `wanted` bytes or, failing that, of `needed`; or NULL. This can run the
 * game's low-memory callback, which can call the engine: hold no lock, and no stale state. */
struct chunk *chunk_create(size_t needed, size_t wanted, size_t granule);

/* Destroys a chunk, which may be NULL, and those that follow it. */
void chunk_destroy_list(struct chunk *chunk);

/* How large the next chunk should be, for an owner that has outgrown `so_far` bytes. */
size_t chunk_next_size(size_t first_size, size_t so_far);

/* The link in a list that points to the chunk holding the address, or to NULL. */
struct chunk **chunk_find(struct chunk **list, const void *address);
size_t chunk_list_size(const struct chunk *chunk);

/* Whether a range is inside the chunk and has no hole in it. Sizes here are whole granules. */
bool chunk_is_solid(const struct chunk *chunk, size_t offset, size_t size);

/* These return false, having changed nothing, unless the range is solid, or all hole. */
bool chunk_add_hole(struct chunk *chunk, size_t offset, size_t size);
bool chunk_take_hole(struct chunk *chunk, size_t offset, size_t size);

/* The offset of the first `size` bytes of hole at or after `from`, or NO_HOLE. */
size_t chunk_find_hole(const struct chunk *chunk, size_t from, size_t size);
size_t chunk_largest_hole(const struct chunk *chunk);

/* Lowers `used` to `offset`, and on past any hole that ends there, forgetting the holes above. */
void chunk_cut_back(struct chunk *chunk, size_t offset);
