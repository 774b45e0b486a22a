#include "heap/backend/address_map.h"

#include "os/map.h"
#include "os/private_map.h"

struct leaf *_Atomic address_map_root[ROOT_LEAVES];

static struct leaf *new_leaf(struct spare_leaves *spares) {
    for (size_t i = 0; spares && i < COUNT_OF(spares->leaves); i++) {
        struct leaf *spare = spares->leaves[i];
        spares->leaves[i] = NULL;
        if (spare) return spare;
    }
    struct leaf *leaf = os_map_private(sizeof *leaf);
    /* At most 2 KB of a leaf are touched for each MB of heap, so a huge OS page would be wasted. */
    if (leaf) os_use_huge_pages(leaf, sizeof *leaf, false);
    return leaf;
}

bool address_map_cover(const char *start, size_t size, struct spare_leaves *spares) {
    uint64_t last = ((uintptr_t)start + size - 1) / LEAF_BYTES;
    if (last >= ROOT_LEAVES) return false;
    for (uint64_t index = (uintptr_t)start / LEAF_BYTES; index <= last; index++) {
        if (LOAD_RELAXED(address_map_root[index])) continue;
        struct leaf *leaf = new_leaf(spares), *none = NULL;
        if (!leaf) return false;
        if (!atomic_compare_exchange_strong(&address_map_root[index], &none, leaf))
            os_unmap_private(leaf, sizeof *leaf);
    }
    return true;
}

bool spare_leaves_map(struct spare_leaves *spares, size_t size) {
    size_t count = size / LEAF_BYTES + 2;
    if (count > COUNT_OF(spares->leaves)) return false;
    for (size_t i = 0; i < count; i++)
        if (!(spares->leaves[i] = new_leaf(NULL))) return false;
    return true;
}

void spare_leaves_release(struct spare_leaves *spares) {
    for (size_t i = 0; i < COUNT_OF(spares->leaves); i++)
        if (spares->leaves[i]) os_unmap_private(spares->leaves[i], sizeof(struct leaf));
}
