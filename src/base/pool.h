/* A bump allocator for metadata, with free lists for pieces that are used again. Its memory is
 * never unmapped, so a stale pointer to a piece can still be read. The pool's owner guards it. */
#pragma once

#include "base/mapper.h"

struct pool {
    const struct mapper *mapper;
    struct range unused; /* the rest of the newest chunk */
    size_t mapped;       /* bytes in all chunks */
};

/* Zeroed memory, or NULL. */
void *pool_alloc(struct pool *pool, size_t size, size_t alignment);

/* Whether pool_alloc would succeed without mapping. */
static inline bool pool_has_room(const struct pool *pool, size_t size, size_t alignment) {
    return align_up(pool->unused.start, alignment) + size <= pool->unused.end;
}

/* Freed pieces of one size, linked through their first words. */
struct free_list {
    struct free_list *next;
};

static inline void free_list_push(struct free_list *list, void *piece) {
    ((struct free_list *)piece)->next = list->next;
    list->next = piece;
}

/* The piece that was freed last, changed only in its first word. Failing that, a new one. */
static inline void *pool_reuse(struct pool *pool, struct free_list *list, size_t size,
                               size_t alignment) {
    struct free_list *piece = list->next;
    if (!piece) return pool_alloc(pool, size, alignment);
    list->next = piece->next;
    return piece;
}
