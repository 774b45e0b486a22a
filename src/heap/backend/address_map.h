/* The address map: a two-level table from any address to its span, and to what is known about its
 * memory. A look-up never reads the memory at the address, so a pointer that is not Sumac's is
 * recognised safely.
 *
 * A slab has a span entry for each of its granules, except in its holes. Any other span has entries
 * only for its first and last granules. Every other entry is NULL. There is no lock: whoever holds
 * a span writes its entries, and any thread may read them. The entries are relaxed, because
 * whatever handed a block to a thread also published the block's entries. */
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

/* A leaf is never removed. These pointers are relaxed too, since a new leaf is all zeros. */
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

/* Leaves that are mapped in advance, for a range whose address is not known yet. */
struct spare_leaves {
    struct leaf *leaves[8];
};

/* Makes the leaves for a new range; false if there is no memory. `spares` may be NULL. */
bool address_map_cover(const char *start, size_t size, struct spare_leaves *spares);

/* Maps enough spare leaves that address_map_cover cannot fail for `size` bytes at any address. Call
 * spare_leaves_release afterwards. */
bool spare_leaves_map(struct spare_leaves *spares, size_t size);
void spare_leaves_release(struct spare_leaves *spares);
