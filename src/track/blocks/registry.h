/* Blocks that the game has registered: pieces of its own pools, and resources that have a handle in
 * place of an address. They are kept in order of family and address. The registry has its own lock,
 * which is taken inside a critical section and may wait. */
#pragma once

#include "base/tree.h"
#include "track/core/block.h"

#include <sumac/probe.h>

enum { REGISTRY_LABEL_MAX = 64 };

/* What a probe has said about a GPU object. */
struct registry_details {
    char label[REGISTRY_LABEL_MAX];
    sumac_gpu_shape shape; /* its width is 0 if it has none */
};

struct registry_entry {
    union {
        struct tree_node node;               /* keyed by the interned family and the address */
        struct registry_entry *next_removed; /* once it is out of the tree */
    };
    struct block block;
    struct registry_details *details; /* or NULL */
};

extern HIDDEN struct block_registry {
    struct tree tree;
    /* Indexed by is_gpu. Relaxed, and written under the lock. */
    _Atomic uint64_t live_blocks[2], live_bytes[2];
} block_registry;

/* The family of a resource, for which the game may have given no name. */
static inline const char *registry_family(const char *name) {
    return name && *name ? name : "resource";
}

/* `family` is NULL for memory. Registering an address again replaces the block that was there. */
void registry_add(const char *family, uint64_t address, uint64_t size, const void *caller);

/* Like registry_add, for a GPU object. GPU objects are also counted in the profile. */
void registry_add_gpu(const char *kind, uint64_t handle, uint64_t size, const void *caller);

/* Sets a GPU object's size and label. `label` may be NULL. */
void registry_update_gpu(const char *kind, uint64_t handle, uint64_t size, const char *label);
void registry_describe_gpu(const char *kind, uint64_t handle, const sumac_gpu_shape *shape);

/* Forgets the blocks that start from `first` to `last`, both included. */
void registry_remove(const char *family, uint64_t first, uint64_t last, const void *caller);

/* Finds the family's block with the highest start that is not above `address`. Call this function
 * and registry_mark_forever in a critical section. */
bool registry_find_before(const char *interned_family, uint64_t address, struct block *block);
void registry_mark_forever(uint64_t address);

struct registry_totals {
    uint64_t blocks, bytes;
};

/* The totals of the GPU objects, or of all other registered blocks. */
struct registry_totals registry_get_totals(bool of_gpu);
