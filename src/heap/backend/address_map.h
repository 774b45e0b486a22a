/* Maps any address to its span and to what is known of its memory, without reading that memory.
 *
 * A slab has span entries for all of its granules, except in its holes. Any other span has one for
 * its first and last only. Every other entry is NULL. Whoever holds a span writes its entries;
 * anyone may read them. They are relaxed: whatever handed a block to a thread also published the
 * block's entries. */
#pragma once

#include "heap/backend/span.h"

/* A leaf covers 1 GB. The root covers 48 bits, above which mmap goes only if it is asked to. */
#define LEAF_BYTES (1024 * MB)
#define ROOT_LEAVES (sizeof(void *) > 4 ? 1 << 18 : 4)

struct leaf {
    _Atomic uint16_t huge[LEAF_BYTES / HUGE_OS_PAGE]; /* see huge_pages.h */
    uint8_t freed_at[LEAF_BYTES / PAGE_UNIT];         /* see age.h */
    struct span *_Atomic span[LEAF_BYTES / GRANULE];
};

/* Never cleared. Relaxed, like the entries: a new leaf is all zeros. */
extern HIDDEN struct leaf *_Atomic address_map_root[ROOT_LEAVES];

static inline struct leaf *leaf_of(const void *address) {
    return LOAD_RELAXED(address_map_root[(uintptr_t)address / LEAF_BYTES % ROOT_LEAVES]);
}

static inline size_t offset_in_leaf(const void *address) {
    return (uintptr_t)address % LEAF_BYTES;
}

static inline struct span *address_map_span(const void *address) {
    struct leaf *leaf = leaf_of(address);
    return LIKELY(leaf) ? LOAD_RELAXED(leaf->span[offset_in_leaf(address) / GRANULE]) : NULL;
}

static inline void address_map_set_span(const void *address, struct span *span) {
    STORE_RELAXED(leaf_of(address)->span[offset_in_leaf(address) / GRANULE], span);
}

static inline void address_map_fill(struct region region, struct span *span) {
    for (char *at = region.start; at < region.end; at += GRANULE) address_map_set_span(at, span);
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
    struct leaf *leaves[8];
};

/* Makes the leaves for a new range; false if there is no memory. `spares` may be NULL. */
bool address_map_cover(const char *start, size_t size, struct spare_leaves *spares);

/* Maps enough that covering `size` bytes, wherever they are, cannot fail. Release them after. */
bool spare_leaves_map(struct spare_leaves *spares, size_t size);
void spare_leaves_release(struct spare_leaves *spares);
