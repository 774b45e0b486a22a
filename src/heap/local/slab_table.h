/* The slab table tells `free` in one load whether a pointer is in a slab, whose slab it is, and its
 * class.
 *
 * The table is a cache, indexed by the low bits of a granule's number. Each entry is
 *      granule number ^ owner's key ^ 2 * class
 *
 * A key's top KEY_BITS identify the thread heap, and lie above any granule number. So an exclusive
 * or with the granule's number and one's own key leaves a small value only if both were right. A
 * key also has its partition just above the class, so that a slab of another partition is never
 * found. A lodger has its host's key, with its heap's number below the top bits. Slabs that lie a
 * multiple of the table's reach apart share entries, and a miss goes to the address map.
 *
 * A slab's owner writes the slab's entries under its lock. They are relaxed, like the address
 * map's. */
#pragma once

#include "heap/local/thread_heap.h"

enum { KEY_BITS = sizeof(void *) > 4 ? 14 : 12, PARTITION_SHIFT = 8 };
_Static_assert(2 * CLASS_COUNT <= 1 << PARTITION_SHIFT, "a class lies below the partition");
#define KEY_SHIFT (8 * sizeof(uintptr_t) - KEY_BITS)

/* The key of no_heap, and of thread heaps that are made after the other keys have run out. No entry
 * has it. */
#define NO_KEY (UINTPTR_MAX << KEY_SHIFT)

/* A 32-bit key has no room for a heap's number. So there a lodger makes no entries, and always
 * misses. */
static inline uintptr_t slab_table_lodger_key(const struct thread_heap *host,
                                              const struct heap *heap) {
    if (sizeof(void *) == 4) return NO_KEY | PARTITION_COUNT << PARTITION_SHIFT;
    return host->key | heap->number * (((uintptr_t)1 << KEY_SHIFT) / HEAPS_MAX);
}

/* Returns 2 * the class if the block is in one of this thread heap's slabs, and otherwise something
 * larger. */
ALWAYS_INLINE uintptr_t slab_table_own(const struct thread_heap *heap, const void *block) {
    uintptr_t granule = (uintptr_t)block / GRANULE;
    return LOAD_FOLDED(heap->table[granule & heap->table_mask]) ^ granule ^ heap->key;
}

/* Given slab_table_own's result, returns 2 * the class if the block is in any thread's slab of the
 * same partition and heap. An empty entry leaves the granule's number, which could pass for a class
 * at the very lowest addresses, so those are excluded. */
ALWAYS_INLINE uintptr_t slab_table_any(const void *block, uintptr_t own) {
    return (uintptr_t)block >= (2 * GRANULE * PARTITION_COUNT << PARTITION_SHIFT) ? own & ~NO_KEY
                                                                                  : UINTPTR_MAX;
}

/* Enters a part of a slab as the heap's, or removes it. */
static inline void slab_table_set(const struct thread_heap *heap, const struct span *slab,
                                  struct region part, bool present) {
    uintptr_t granule = (uintptr_t)part.start / GRANULE, end = (uintptr_t)part.end / GRANULE;
    uintptr_t rest = heap->key ^ 2U * slab->size_class, *table = heap->table;
    uintptr_t mask = heap->table_mask;
    for (present &= heap->key < NO_KEY; granule < end; granule++)
        __atomic_store_n(&table[granule & mask], present ? granule ^ rest : 0, __ATOMIC_RELAXED);
}
