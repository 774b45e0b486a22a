/* A bump allocator for metadata, with free lists for pieces that are used again. Its memory is
 * never unmapped, so a stale pointer to a piece can still be read. The pool's owner guards it. */
#pragma once

#include "base/base.h"

#include <stdatomic.h>

struct pool {
    const struct mapper *mapper;
    struct range unused; /* the rest of the newest chunk */
    size_t mapped;       /* bytes in all chunks */
};

/* Zeroed memory, or NULL. */
void *pool_alloc(struct pool *pool, size_t size, size_t alignment);

/* A pool that any thread may use at any moment, with no lock. */
struct shared_pool {
    const struct mapper *mapper;
    struct shared_chunk *_Atomic newest; /* stored with release, and read with acquire */
};

void *shared_pool_alloc(struct shared_pool *pool, size_t size, size_t alignment);

/* Freed pieces of one size, linked through their first words. */
struct free_list {
    struct free_list *next;
};

static inline void free_list_push(struct free_list *list, void *piece) {
    ((struct free_list *)piece)->next = list->next;
    list->next = piece;
}

/* Returns the piece that was freed last, of which only the first word has changed. If the list is
 * empty, returns a new piece from the pool. */
static inline void *pool_reuse(struct pool *pool, struct free_list *list, size_t size,
                               size_t alignment) {
    struct free_list *piece = list->next;
    if (!piece) return pool_alloc(pool, size, alignment);
    list->next = piece->next;
    return piece;
}

/* One thread's supply of equal pieces, which any thread may give back with no lock. */
struct recycler {
    struct recycled *spare; /* only the owner touches this and `made` */
    size_t made;
    struct recycled *_Atomic returned; /* pushes release; the owner takes all with acquire */
};

/* The first member of each piece of a recycler. */
struct recycled {
    struct recycled *next;
    struct recycler *home;
};

/* For the owner: a piece that was given back, with its old contents; or NULL. */
void *recycler_reuse(struct recycler *recycler);

/* A new piece, zeroed after its first member, or NULL. */
void *recycler_make(struct recycler *recycler, struct shared_pool *pool, size_t size);

void recycler_give_back(struct recycled *piece);
