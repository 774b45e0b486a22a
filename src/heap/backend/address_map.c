#include "heap/backend/address_map.h"

#include "os/map.h"
#include "os/private_map.h"

#define LEAF_BYTES (1ULL << 32)

struct leaf *_Atomic address_map_root[ROOT_LEAVES];

static struct leaf *spares[2];
static size_t spare_count;

void address_map_set_slab(struct span *slab, struct bin *bin) {
    char *last = span_end(slab) - GRANULE;
    for (char *at = slab->start; at <= last; at += GRANULE) {
        atomic_store_explicit(&leaf_of(at)->bin[index_in_leaf(at)], bin, memory_order_relaxed);
        if (at != slab->start && at != last) address_map_set_span(at, bin ? slab : NULL);
    }
}

static struct leaf *map_leaf(void) {
    struct leaf *leaf = os_map_private(sizeof *leaf);
    /* Only 1 KB of it is touched for each MB of heap. */
    if (leaf) os_use_huge_pages(leaf, sizeof *leaf, false);
    return leaf;
}

bool address_map_cover(const char *start, size_t size) {
    uint64_t first = (uintptr_t)start / LEAF_BYTES,
             last = ((uintptr_t)start + size - 1) / LEAF_BYTES;
    if (last >= ROOT_LEAVES) return false;
    for (uint64_t index = first; index <= last; index++) {
        if (atomic_load_explicit(&address_map_root[index], memory_order_relaxed)) continue;
        struct leaf *leaf = spare_count ? spares[--spare_count] : map_leaf();
        if (!leaf) return false;
        atomic_store_explicit(&address_map_root[index], leaf, memory_order_relaxed);
    }
    return true;
}

bool address_map_prepare(size_t size) {
    if (ROOT_LEAVES == 1) return true; /* the first page made it */
    if (size / GRANULE > LEAF_GRANULES) return false;
    for (; spare_count < COUNT_OF(spares); spare_count++)
        if (!(spares[spare_count] = map_leaf())) return false;
    return true;
}
