#include "heap/local/slab.h"

#include "heap/backend/spans.h"
#include "heap/local/slab_table.h"
#include "os/output.h"

/* Whether an abandoned pool may have a slab of each class. Relaxed: it is only a hint, and
 * is set and cleared under the pool's lock. */
static _Atomic bool is_abandoned[PARTITION_COUNT][CLASS_COUNT];

static struct ring *open_ring(struct thread_heap *heap, const struct span *slab) {
    return &heap->classes[slab->size_class].open;
}

/* The slab's last available block has gone. A lodger must still be able to find the slab. */
ALWAYS_INLINE void close_slab(struct thread_heap *heap, struct span *slab) {
    ring_leave(open_ring(heap, slab), RING_OPEN, slab);
    if (UNLIKELY(heap->host)) ring_join(&heap->full, RING_OPEN, slab);
}

ALWAYS_INLINE void reopen_slab(struct thread_heap *heap, struct span *slab) {
    ring_leave(&heap->full, RING_OPEN, slab);
    ring_join(open_ring(heap, slab), RING_OPEN, slab);
}

static size_t present_bytes(const struct span *slab) {
    return count_ones(slab_present(slab)) * GRANULE;
}

static void note_change(struct thread_heap *heap, struct span *slab) {
    slab->age = 0;
    if (UNLIKELY(!slab->links[RING_CHANGED].next)) ring_join(&heap->changed, RING_CHANGED, slab);
}

static size_t available_bytes(const struct span *slab) {
    return (size_t)slab->available * slab->block_size;
}

static size_t slack_bytes(const struct span *slab) {
    return present_bytes(slab) - (size_t)slab->usable * slab->block_size;
}

static void set_entries(const struct thread_heap *heap, const struct span *slab, bool present) {
    for (uint64_t rest = slab_present(slab); rest;)
        slab_table_set(heap, slab, slab_take_run(slab, &rest), present);
}

static void add_to_heap(struct thread_heap *heap, struct span *slab) {
    atomic_store_explicit(&slab->owner, heap, memory_order_release);
    set_entries(heap, slab, true);
    if (slab->available) ring_join(open_ring(heap, slab), RING_OPEN, slab);
    note_change(heap, slab);
    heap->classes[slab->size_class].slab_count++;
    heap->available_bytes += available_bytes(slab);
    heap->slack_bytes += slack_bytes(slab);
}

static void remove_from_heap(struct thread_heap *heap, struct span *slab) {
    ring_leave(slab->available ? open_ring(heap, slab) : &heap->full, RING_OPEN, slab);
    ring_leave(&heap->changed, RING_CHANGED, slab);
    heap->classes[slab->size_class].slab_count--;
    heap->available_bytes -= available_bytes(slab);
    heap->slack_bytes -= slack_bytes(slab);
}

static bool is_locked_owner(struct thread_heap *heap, const struct span *slab) {
    return os_is_locked(&heap->lock) &&
           atomic_load_explicit(&slab->owner, memory_order_relaxed) == heap;
}

static bool counts_its_free_blocks(const struct span *slab) {
    return bitmap_count(slab->free_bits, 0, slab->capacity) == slab->available;
}

void slab_create(struct thread_heap *heap, struct span *span, unsigned size_class) {
    uint32_t size = heap->sizes[size_class].size;
    ASSERT(span_size(span) / size <= SLAB_BLOCKS_MAX && span->granules <= SLAB_GRANULES_MAX,
           "a slab's blocks and granules fit its bitmaps");
    STORE_RELAXED(span->partition, heap->partition);
    STORE_RELAXED(span->heap, heap->heap->number);
    span->size_class = (uint8_t)size_class;
    span->capacity = span->usable = span->available = (uint16_t)((uint32_t)span_size(span) / size);
    span->block_size = size;
    uint32_t extent = span->capacity * size;
    span->first_block = span->start;
    if (class_is_skewed(size_class))
        span->first_block += colour_of(span->start, span_size(span) - extent);
    STORE_RELAXED(span->extent, extent);
    STORE_RELAXED(span->missing, 0);
    span->links[RING_CHANGED].next = NULL;
    span->uncounted = 0;
    span->reciprocal = slab_reciprocal(size);
    atomic_store_explicit(&span->remote_count, 0, memory_order_relaxed);
    size_t words = bitmap_words(span->capacity);
    for (size_t i = 0; i < words; i++) {
        span->free_bits[i] = UINT64_MAX;
        atomic_store_explicit(&span->remote_bits[i], 0, memory_order_relaxed);
    }
    span->free_bits[words - 1] = bitmap_mask(words - 1, 0, span->capacity);
    span_set_use(span, SPAN_SLAB);
    address_map_fill(span_region(span), span);
    add_to_heap(heap, span);
}

void slab_transfer(struct thread_heap *from, struct thread_heap *to, struct span *slab) {
    ASSERT(is_locked_owner(from, slab) && os_is_locked(&to->lock), "both heaps are locked");
    remove_from_heap(from, slab);
    heap_refund(from->heap, present_bytes(slab));
    if (from->host) STORE_RELAXED(slab->heap, 0);
    add_to_heap(to, slab);
}

bool slabs_abandon(struct thread_heap *heap) {
    if (!heap->available_bytes) return true;
    struct thread_heap *pool = abandoned_pools[heap->partition];
    if (!os_try_lock(&pool->lock)) return false;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        struct ring *open = &heap->classes[size_class].open;
        if (open->front) STORE_RELAXED(is_abandoned[heap->partition][size_class], true);
        while (open->front) slab_transfer(heap, pool, open->front);
    }
    STORE_RELAXED(pool->wants_visit, true);
    os_unlock(&pool->lock);
    return true;
}

bool slab_adopt(struct thread_heap *heap, unsigned size_class) {
    struct thread_heap *pool = abandoned_pools[heap->partition];
    _Atomic bool *hint = &is_abandoned[heap->partition][size_class];
    if (!LOAD_RELAXED(*hint) || heap->host || !os_try_lock(&pool->lock)) return false;
    struct span *slab = pool->classes[size_class].open.front;
    if (slab)
        slab_transfer(pool, heap, slab);
    else
        STORE_RELAXED(*hint, false);
    os_unlock(&pool->lock);
    return slab;
}

size_t slab_take(struct thread_heap *heap, struct span *slab, void **end, size_t wanted) {
    ASSERT(is_locked_owner(heap, slab) && slab->available, "blocks come from the owner's ring");
    ASSERT_COSTLY(counts_its_free_blocks(slab), "a slab counts its free blocks");
    size_t count = min_size(wanted, slab->available), size = slab->block_size;
    void **last = end - count;
    char *base = slab->first_block;
    for (uint64_t *word = slab->free_bits; end > last; word++, base += WORD_BITS * size) {
        uint64_t bits = *word;
        if (bits == UINT64_MAX && end - last >= WORD_BITS) {
            /* A wholly free word is usual in a new slab, and this loop is much quicker than the
             * next. */
            end -= WORD_BITS;
#pragma GCC unroll 16
            for (size_t i = 0; i < WORD_BITS; i++) end[WORD_BITS - 1 - i] = base + i * size;
            bits = 0;
        }
        for (; bits && end > last; bits &= bits - 1)
            *--end = base + (unsigned)__builtin_ctzll(bits) * size;
        *word = bits;
    }
    slab->age = 0;
    slab->available -= count;
    heap->available_bytes -= count * size;
    if (!slab->available) close_slab(heap, slab);
    return count;
}

NOINLINE void slab_free(struct thread_heap *heap, struct span *slab) {
    remove_from_heap(heap, slab);
    heap_refund(heap->heap, present_bytes(slab));
    set_entries(heap, slab, false);
    span_free(slab);
}

inline void slab_add_available(struct thread_heap *heap, struct span *slab, size_t count) {
    ASSERT(is_locked_owner(heap, slab), "blocks return to a slab under its owner's lock");
    if (!slab->available && count) reopen_slab(heap, slab);
    note_change(heap, slab);
    slab->available += count;
    heap->available_bytes += count * slab->block_size;
    if (heap->available_bytes >= WORTH_A_VISIT && !LOAD_RELAXED(heap->wants_visit))
        STORE_RELAXED(heap->wants_visit, true);
    ASSERT_COSTLY(counts_its_free_blocks(slab), "a slab counts its free blocks");
    if (UNLIKELY(slab->available == slab->usable) && !slab->uncounted) slab_free(heap, slab);
}

inline void *const *slab_release(struct thread_heap *heap, struct span *slab, void *const *blocks,
                                 void *const *end) {
    void *const *first = blocks;
    do {
        struct freed_bits freed = slab_gather_freed(slab, &blocks, end);
        slab_mark_free(slab, freed.word, freed.bits);
    } while (blocks < end && slab_holds(slab, *blocks));
    slab_add_available(heap, slab, blocks - first);
    return blocks;
}

/* The granules that a range of blocks meets, as bits. The range is not empty. */
static uint64_t granules_of(const struct span *slab, size_t first, size_t end) {
    size_t offset = span_colour(slab);
    return bitmap_mask(0, (offset + first * slab->block_size) / GRANULE,
                       granules_for(offset + end * slab->block_size));
}

static bool is_in_a_block(const struct span *slab, const void *address) {
    return (uintptr_t)address - (uintptr_t)slab->first_block <
           (size_t)slab->capacity * slab->block_size;
}

bool slab_has_block_at(const struct span *slab, const void *address) {
    if (!is_in_a_block(slab, address)) return false;
    size_t index = slab_index(slab, address);
    return !(granules_of(slab, index, index + 1) & LOAD_RELAXED(slab->missing));
}

#define ADVICE "Run with SUMAC_OPTIONS=track=1 to see where."

void misuse_double_free(const void *block) {
    os_fatal("double free: %p was freed or resized while it was already free. " ADVICE, block);
}

void misuse_double_free_in(const void *slab_start, size_t block_size) {
    os_fatal("double free: one of the %zu-byte blocks from %p on was freed twice. " ADVICE,
             block_size, slab_start);
}

void misuse_not_a_block(const void *pointer) {
    os_fatal("invalid free: %p is in the heap, but is not the start of a block. " ADVICE, pointer);
}

/* An address that gets here and is in a block must be in a hole. A hole takes only free blocks, so
 * that is a double free. */
void slab_refuse(const struct span *slab, const void *address) {
    if (is_in_a_block(slab, address)) misuse_double_free(address);
    misuse_not_a_block(address);
}

/* The slab's granules, as bits, that overlap no block held by the game or by a bin. */
static uint64_t find_unused_granules(const struct span *slab) {
    uint64_t unused[SLAB_WORDS], granules = slab_present(slab);
    slab_get_unused(slab, unused);
    for (size_t first, end = 0;
         granules && (first = bitmap_find(unused, end, slab->capacity, false)) < slab->capacity;) {
        end = bitmap_find(unused, first, slab->capacity, true);
        granules &= ~granules_of(slab, first, end);
    }
    return granules;
}

/* The hole is hidden from `free` before another thread can be given its memory. If the arena then
 * refuses the hole, `extent` stays short, which only makes some blocks slower to free. */
static bool cut_hole(struct thread_heap *heap, struct span *slab, struct region hole) {
    struct range taken = slab_blocks_in(slab, hole);
    size_t slack = slack_bytes(slab);
    STORE_RELAXED(slab->extent,
                  (uint32_t)min_size(LOAD_RELAXED(slab->extent), taken.start * slab->block_size));
    slab_table_set(heap, slab, hole, false);
    if (!span_cut_hole(slab, hole)) {
        slab_table_set(heap, slab, hole, true);
        return false;
    }
    heap_refund(heap->heap, region_size(hole));
    size_t count = bitmap_count(slab->free_bits, taken.start, taken.end);
    bitmap_clear(slab->free_bits, taken.start, taken.end);
    slab->usable -= count;
    slab->available -= count;
    heap->available_bytes -= count * slab->block_size;
    heap->slack_bytes += slack_bytes(slab) - slack;
    if (count && !slab->available) close_slab(heap, slab);
    return true;
}

bool slab_cut_holes(struct thread_heap *heap, struct span *slab) {
    ASSERT(is_locked_owner(heap, slab), "holes are cut under the owner's lock");
    /* A slab with no block in use is only waiting for a sender to finish, and is then freed
     * whole. */
    bool may_have_holes = slab->available && slab->available < slab->usable;
    for (uint64_t rest = may_have_holes ? find_unused_granules(slab) : 0; rest;)
        if (!cut_hole(heap, slab, slab_take_run(slab, &rest))) return false;
    ring_leave(&heap->changed, RING_CHANGED, slab);
    return true;
}
