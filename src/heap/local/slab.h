/* Slabs: spans of equal small blocks. One thread heap owns each slab, and its lock guards every
 * function here that changes the slab.
 *
 * A bitmap in the descriptor says which blocks are free, and nothing is kept in the blocks
 * themselves. So freeing touches no cold memory, a stray write cannot damage a free list, and a
 * free granule can go back to the arena. Blocks are handed out in address order, however they came
 * back. */
#pragma once

#include "heap/backend/address_map.h"
#include "heap/local/thread_heap.h"

enum { RECIPROCAL_BITS = 40 };

static inline uint64_t slab_reciprocal(size_t block_size) {
    return ((1ULL << RECIPROCAL_BITS) + block_size - 1) / block_size;
}

/* Makes a span a slab of the thread heap, with every block available. The caller has called
 * heap_charge for it. */
void slab_create(struct thread_heap *heap, struct span *span, unsigned size_class);

/* Takes up to `wanted` blocks and stores them downwards from `end`, lowest address first.
 * Returns how many. */
size_t slab_take(struct thread_heap *heap, struct span *slab, void **end, size_t wanted);

/* Takes back the blocks at the front of a list that lie in this slab. Returns where they end. */
void *const *slab_release(struct thread_heap *heap, struct span *slab, void *const *blocks,
                          void *const *end);

/* Accounts for bits just set in free_bits. An empty slab goes back to its arena. */
void slab_add_available(struct thread_heap *heap, struct span *slab, size_t count);

/* Gives a slab back to its arena, whatever is in it. */
void slab_free(struct thread_heap *heap, struct span *slab);

/* Moves a slab to a thread heap of the default heap. Both thread heaps must be locked. */
void slab_transfer(struct thread_heap *from, struct thread_heap *to, struct span *slab);

/* Gives the slabs of an abandoned heap that have available blocks to the abandoned pool. False if
 * the pool is locked. */
bool slabs_abandon(struct thread_heap *heap);

/* Moves a slab from the abandoned pool to the heap, if there is one. */
bool slab_adopt(struct thread_heap *heap, unsigned size_class);

/* Gives the granules in which every block is available back to the arena. There, blocks of any size
 * can use them with no system call, and they age like any free memory. The slab then leaves the
 * ring of changed slabs. Returns false if the arena could not take them all just now. */
bool slab_cut_holes(struct thread_heap *heap, struct span *slab);

/* Sends the slab at the front of the ring of changed slabs to the back. */
static inline void slabs_rotate_changed(struct thread_heap *heap) {
    heap->changed.front = heap->changed.front->links[RING_CHANGED].next;
}

/* The quick test: whether an address is in one of the blocks before the slab's first hole. */
static inline bool slab_holds(const struct span *slab, const void *address) {
    return (uintptr_t)address - (uintptr_t)slab->first_block < LOAD_RELAXED(slab->extent);
}

/* The whole test: whether an address is in any block that the slab still has. */
bool slab_has_block_at(const struct span *slab, const void *address);

/* An address's offset in blocks, in fixed point with RECIPROCAL_BITS of fraction. */
static inline uint64_t slab_scaled_offset(const struct span *slab, const void *address) {
    return ((uintptr_t)address - (uintptr_t)slab->first_block) * slab->reciprocal;
}

static inline size_t slab_index(const struct span *slab, const void *address) {
    return slab_scaled_offset(slab, address) >> RECIPROCAL_BITS;
}

/* The indices of the blocks that meet a run of the slab's granules. */
static inline struct range slab_blocks_in(const struct span *slab, struct region region) {
    size_t first = region.start > slab->first_block ? slab_index(slab, region.start) : 0;
    size_t end = min_size(slab_index(slab, region.end - 1) + 1, slab->capacity);
    return (struct range){min_size(first, end), end};
}

/* A bit for each block that is available or that a hole has taken. */
static inline void slab_get_unused(const struct span *slab, uint64_t bits[SLAB_WORDS]) {
    for (size_t i = 0; i < bitmap_words(slab->capacity); i++) bits[i] = slab->free_bits[i];
    for (uint64_t rest = LOAD_RELAXED(slab->missing); rest;) {
        struct range taken = slab_blocks_in(slab, slab_take_run(slab, &rest));
        bitmap_set(bits, taken.start, taken.end);
    }
}

static inline bool slab_starts_block(const struct span *slab, const void *address) {
    return slab_has_block_at(slab, address) &&
           slab_scaled_offset(slab, address) % (1ULL << RECIPROCAL_BITS) < slab->reciprocal;
}

/* The bad frees that the heap detects without tracking. Each ends the program, as glibc would. */
COLD _Noreturn void misuse_double_free(const void *block);
COLD _Noreturn void misuse_double_free_in(const void *slab_start, size_t block_size);
COLD _Noreturn void misuse_not_a_block(const void *pointer);

/* Ends the program, for a free of an address that is in none of the slab's usable blocks. */
COLD _Noreturn void slab_refuse(const struct span *slab, const void *address);

/* The slab of a block that is being freed. After a double free, the slab may be gone. */
static inline struct span *slab_of_freed(const void *block) {
    struct span *slab = address_map_span(block);
    if (UNLIKELY(!slab || span_use(slab) != SPAN_SLAB)) misuse_double_free(block);
    if (UNLIKELY(!slab_holds(slab, block)) && !slab_has_block_at(slab, block))
        slab_refuse(slab, block);
    return slab;
}

struct freed_bits {
    size_t word;
    uint64_t bits;
};

/* How many blocks at the front of a list, up to `most`, lie `step` bytes apart. */
ALWAYS_INLINE size_t run_length(void *const *list, size_t most, ptrdiff_t step) {
    const char *expected = *list;
    size_t length = 1;
#pragma GCC unroll 8
    for (; length < most; length++)
        if (list[length] != (expected += step)) break;
    return length;
}

/* Takes a run of neighbouring blocks from the front of a list. `index` is the first block's index
 * in the slab, and the result is the run's bits in that block's word of the bitmap. This is
 * worthwhile because games often free blocks in the order of allocation, or in its reverse. */
ALWAYS_INLINE uint64_t slab_gather_run(const struct span *slab, void *const **list,
                                       void *const *end, size_t index) {
    size_t bit = index % WORD_BITS, length;
    ptrdiff_t size = slab->block_size;
    if ((*list)[1] > (*list)[0]) {
        size_t held = slab_index(slab, slab->first_block + LOAD_RELAXED(slab->extent));
        size_t room = min_size(WORD_BITS - bit, held > index ? held - index : 1);
        length = run_length(*list, min_size(room, end - *list), size);
    } else {
        length = run_length(*list, min_size(bit + 1, end - *list), -size);
        bit -= length - 1;
    }
    *list += length;
    return UINT64_MAX >> (WORD_BITS - length) << bit;
}

/* Takes blocks from the front of a list, for as long as they lie in one word of the slab's bitmap,
 * and returns their bits. The first block must be in the slab. A pointer that is not the start of a
 * block ends the program. */
ALWAYS_INLINE struct freed_bits slab_gather_freed(const struct span *slab, void *const **list,
                                                  void *const *end) {
    void *const *next = *list;
    uint64_t scaled = slab_scaled_offset(slab, *next), bits = 0;
    size_t word = (scaled >> RECIPROCAL_BITS) / WORD_BITS;
    if (end - next >= 4 && scaled % (1ULL << RECIPROCAL_BITS) < slab->reciprocal &&
        (uintptr_t)next[3] - (uintptr_t)next[0] + 3 * slab->block_size <= 6 * slab->block_size &&
        slab_holds(slab, *next))
        return (struct freed_bits){word,
                                   slab_gather_run(slab, list, end, scaled >> RECIPROCAL_BITS)};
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

/* Sets bits in one word of free_bits. Ends the program if any of them is set already. */
static inline void slab_mark_free(struct span *slab, size_t word, uint64_t bits) {
    uint64_t twice = bits & slab->free_bits[word];
    if (UNLIKELY(twice))
        misuse_double_free(slab->first_block +
                           (word * WORD_BITS + __builtin_ctzll(twice)) * slab->block_size);
    slab->free_bits[word] |= bits;
}
