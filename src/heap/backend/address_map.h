/* Maps any address to its span and to what is known of its memory, without reading that memory.
 *
 * A slab has span entries for all of its granules. Any other span has one for its first and last
 * only. Every other entry is NULL. Whoever holds a span writes its entries; anyone may read them.
 * They are relaxed: whatever handed a block to a thread also published the block's entries. */
#pragma once

#include "heap/backend/span.h"

/* A leaf covers 4 GB. The root covers 48 bits, above which mmap goes only if it is asked to. */
#define LEAF_BYTES (1ULL << 32)
#define LEAF_GRANULES ((size_t)(LEAF_BYTES / GRANULE))
#define ROOT_LEAVES (sizeof(void *) > 4 ? 1 << 16 : 1)

struct leaf {
    _Atomic bool huge[LEAF_BYTES / HUGE_OS_PAGE]; /* see huge_pages.h */
    uint8_t freed_at[LEAF_GRANULES];              /* see age.h */
    struct span *_Atomic span[LEAF_GRANULES];
};

/* Never cleared. Relaxed, like the entries: a new leaf is all zeros. */
extern HIDDEN struct leaf *_Atomic address_map_root[ROOT_LEAVES];

static inline struct leaf *leaf_of(const void *address) {
    return LOAD_RELAXED(address_map_root[(uint16_t)((uint64_t)(uintptr_t)address >> 32)]);
}

static inline size_t index_in_leaf(const void *address) {
    return (uint32_t)(uintptr_t)address / GRANULE;
}

static inline struct span *address_map_span(const void *address) {
    struct leaf *leaf = leaf_of(address);
    return LIKELY(leaf) ? LOAD_RELAXED(leaf->span[index_in_leaf(address)]) : NULL;
}

static inline void address_map_set_span(const void *address, struct span *span) {
    STORE_RELAXED(leaf_of(address)->span[index_in_leaf(address)], span);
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

/* Leaves that are mapped ahead, for a range whose address is not known yet. */
struct spare_leaves {
    struct leaf *leaves[2];
};

/* Makes the leaves for a new range; false if there is no memory. `spares` may be NULL. */
bool address_map_cover(const char *start, size_t size, struct spare_leaves *spares);

/* Maps enough that covering `size` bytes, wherever they are, cannot fail. Release them after. */
bool spare_leaves_map(struct spare_leaves *spares, size_t size);
void spare_leaves_release(struct spare_leaves *spares);
