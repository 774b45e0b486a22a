/* Slabs: spans of equal small blocks, each owned by one thread heap, under whose lock all of this
 * is called. A bitmap says which blocks are free. Nothing is kept in the blocks themselves, so
 * freeing touches no cold memory, any free OS page can be purged, and blocks are handed out in
 * address order however they came back. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/local/misuse.h"
#include "heap/local/thread_heap.h"

enum { RECIPROCAL_BITS = 40 };

/* Makes a span a slab of the heap, with every block available. */
void slab_create(struct thread_heap *heap, struct span *span, unsigned size_class);

/* Takes up to `wanted` blocks and stores them downwards from `end`, lowest address first.
 * Returns how many. */
size_t slab_take(struct thread_heap *heap, struct span *slab, void **end, size_t wanted);

/* Takes back blocks of one class that the heap owns. */
void slabs_release(struct thread_heap *heap, void *const *blocks, size_t count);

/* Accounts for bits just set in free_bits. An empty slab goes to the span cache. */
void slab_add_available(struct thread_heap *heap, struct span *slab, size_t count);

/* Moves a slab with available blocks to another heap. Both are locked. */
void slab_transfer(struct thread_heap *from, struct thread_heap *to, struct span *slab);

static inline bool slab_holds(const struct span *slab, const void *address) {
    return (uintptr_t)address - (uintptr_t)slab->start < slab->extent;
}

/* An address's offset in blocks, in fixed point with RECIPROCAL_BITS of fraction. */
static inline uint64_t slab_scaled_offset(const struct span *slab, const void *address) {
    return ((uintptr_t)address - (uintptr_t)slab->start) * slab->reciprocal;
}

static inline size_t slab_index(const struct span *slab, const void *address) {
    return slab_scaled_offset(slab, address) >> RECIPROCAL_BITS;
}

/* The slab of a block that is being freed. After a double free, the slab may be gone. */
static inline struct span *slab_of_freed(const void *block) {
    struct span *slab = address_map_span(block);
    if (UNLIKELY(!slab || span_use(slab) != SPAN_SLAB)) misuse_double_free(block);
    if (UNLIKELY(!slab_holds(slab, block))) misuse_not_a_block(block);
    return slab;
}

struct freed_bits {
    size_t word;
    uint64_t bits;
};

/* Takes blocks from the front of a list and returns their bits, for as long as they lie in one word
 * of the slab's bitmap. The first must be in the slab. A pointer that is not a block's start ends
 * the program. */
ALWAYS_INLINE struct freed_bits slab_gather_freed(const struct span *slab, void *const **list,
                                                  void *const *end) {
    void *const *next = *list;
    uint64_t scaled = slab_scaled_offset(slab, *next), bits = 0;
    size_t word = (scaled >> RECIPROCAL_BITS) / WORD_BITS;
    do {
        uint64_t bit = 1ULL << (scaled >> RECIPROCAL_BITS) % WORD_BITS;
        if (UNLIKELY(scaled % (1ULL << RECIPROCAL_BITS) >= slab->reciprocal))
            misuse_not_a_block(*next);
        if (UNLIKELY(bits & bit)) misuse_double_free(*next);
        bits |= bit;
        if (++next == end || !slab_holds(slab, *next)) break;
        scaled = slab_scaled_offset(slab, *next);
    } while ((scaled >> RECIPROCAL_BITS) / WORD_BITS == word);
    *list = next;
    return (struct freed_bits){word, bits};
}

/* Sets bits of one word of free_bits. Ends the program if one is set already. */
static inline void slab_mark_free(struct span *slab, size_t word, uint64_t bits) {
    uint64_t twice = bits & slab->free_bits[word];
    if (UNLIKELY(twice))
        misuse_double_free(slab->start +
                           (word * WORD_BITS + __builtin_ctzll(twice)) * slab->block_size);
    slab->free_bits[word] |= bits;
}
