/* Maps any address to its span and, in a slab, to the owner's bin, without reading the memory
 * there.
 *
 * A slab has entries for all of its granules. Any other span has a span entry for its first and
 * last only. Every other entry is NULL. Whoever holds a span writes its entries; anyone may read.
 * Entries are relaxed: whatever handed a block to a thread also published the block's entries. */
#pragma once

#include "heap/backend/span.h"

/* A leaf covers 4 GB. The root covers 48 bits, above which mmap goes only if it is asked to. */
#define LEAF_GRANULES ((size_t)((1ULL << 32) / GRANULE))
#define ROOT_LEAVES (sizeof(void *) > 4 ? 1 << 16 : 1)

/* Every free reads `bin`, so that is an array of its own and takes fewer cache lines. */
struct leaf {
    struct bin *_Atomic bin[LEAF_GRANULES];
    struct span *_Atomic span[LEAF_GRANULES];
};

/* Written under the tree lock, and never cleared. Relaxed, like the entries. */
extern HIDDEN struct leaf *_Atomic address_map_root[ROOT_LEAVES];

static inline struct leaf *leaf_of(const void *address) {
    uint16_t index = (uint16_t)((uint64_t)(uintptr_t)address >> 32);
    return atomic_load_explicit(&address_map_root[index], memory_order_relaxed);
}

static inline size_t index_in_leaf(const void *address) {
    return (uint32_t)(uintptr_t)address / GRANULE;
}

static inline struct bin *address_map_bin(const void *address) {
    struct leaf *leaf = leaf_of(address);
    if (UNLIKELY(!leaf)) return NULL;
    return atomic_load_explicit(&leaf->bin[index_in_leaf(address)], memory_order_relaxed);
}

static inline struct span *address_map_span(const void *address) {
    struct leaf *leaf = leaf_of(address);
    if (UNLIKELY(!leaf)) return NULL;
    return atomic_load_explicit(&leaf->span[index_in_leaf(address)], memory_order_relaxed);
}

static inline void address_map_set_span(const void *address, struct span *span) {
    atomic_store_explicit(&leaf_of(address)->span[index_in_leaf(address)], span,
                          memory_order_relaxed);
}

/* Sets or clears the entries at both ends of a span. */
static inline void address_map_add(struct span *span) {
    address_map_set_span(span->start, span);
    address_map_set_span(span_end(span) - GRANULE, span);
}

static inline void address_map_remove(const struct span *span) {
    address_map_set_span(span->start, NULL);
    address_map_set_span(span_end(span) - GRANULE, NULL);
}

/* Points all of a slab's granules at a bin. With NULL, leaves only the entries at the ends. */
void address_map_set_slab(struct span *slab, struct bin *bin);

/* Makes the leaves for a new range; false if there is no memory. Under the tree lock. */
bool address_map_cover(const char *start, size_t size);

/* Makes sure that the next address_map_cover of `size` bytes, wherever they are, cannot fail. */
bool address_map_prepare(size_t size);
