#include "heap/local/slab.h"

#include "heap/backend/spans.h"
#include "heap/local/slab_table.h"

/* A slab joins at the back, so that more of its blocks are free by the time that it is used. */
static void join_ring(struct thread_heap *heap, struct span *slab) {
    struct span **front = &heap->classes[slab->size_class].slabs;
    if (!*front) {
        *front = slab->next = slab->previous = slab;
        return;
    }
    slab->next = *front;
    slab->previous = (*front)->previous;
    slab->previous->next = slab->next->previous = slab;
}

static void leave_ring(struct thread_heap *heap, struct span *slab) {
    struct span **front = &heap->classes[slab->size_class].slabs;
    if (heap->sweep_next == slab) heap->sweep_next = slab->next == *front ? NULL : slab->next;
    if (*front == slab) *front = slab->next == slab ? NULL : slab->next;
    slab->previous->next = slab->next;
    slab->next->previous = slab->previous;
}

static size_t available_bytes(const struct span *slab) {
    return (size_t)slab->available * slab->block_size;
}

static void add_to_heap(struct thread_heap *heap, struct span *slab) {
    atomic_store_explicit(&slab->owner, heap, memory_order_release);
    slab_table_set(heap, slab, true);
    STORE_RELAXED(heap->slabs_changed, true);
    join_ring(heap, slab);
    heap->classes[slab->size_class].slab_count++;
    heap->available_bytes += available_bytes(slab);
    heap->slack_bytes += span_size(slab) - slab->extent;
}

static void remove_from_heap(struct thread_heap *heap, struct span *slab) {
    leave_ring(heap, slab);
    heap->classes[slab->size_class].slab_count--;
    heap->available_bytes -= available_bytes(slab);
    heap->slack_bytes -= span_size(slab) - slab->extent;
}

static bool is_locked_owner(struct thread_heap *heap, const struct span *slab) {
    return os_is_locked(&heap->lock) &&
           atomic_load_explicit(&slab->owner, memory_order_relaxed) == heap;
}

static bool counts_its_free_blocks(const struct span *slab) {
    return bitmap_count(slab->free_bits, 0, slab->capacity) == slab->available;
}

/* Sets or clears the address map's entries between the slab's ends. */
static void map_interior(const struct span *slab, struct span *entry) {
    for (char *at = slab->start + GRANULE; at < span_end(slab) - GRANULE; at += GRANULE)
        address_map_set_span(at, entry);
}

void slab_create(struct thread_heap *heap, struct span *span, unsigned size_class) {
    uint32_t size = heap->sizes[size_class].size;
    ASSERT(span_size(span) / size <= SLAB_BLOCKS_MAX, "a slab's blocks fit its bitmap");
    STORE_RELAXED(span->partition, heap->partition);
    span->size_class = (uint8_t)size_class;
    span->age = SLAB_ACTIVE;
    span->capacity = span->available = (uint16_t)((uint32_t)span_size(span) / size);
    span->block_size = size;
    span->extent = span->capacity * size;
    span->uncounted = 0;
    span->reciprocal = ((1ULL << RECIPROCAL_BITS) + size - 1) / size;
    atomic_store_explicit(&span->remote_count, 0, memory_order_relaxed);
    size_t words = bitmap_words(span->capacity);
    for (size_t i = 0; i < words; i++) {
        span->free_bits[i] = UINT64_MAX;
        atomic_store_explicit(&span->remote_bits[i], 0, memory_order_relaxed);
    }
    span->free_bits[words - 1] = bitmap_mask(words - 1, 0, span->capacity);
    span_set_use(span, SPAN_SLAB);
    map_interior(span, span);
    add_to_heap(heap, span);
}

void slab_transfer(struct thread_heap *from, struct thread_heap *to, struct span *slab) {
    ASSERT(is_locked_owner(from, slab) && os_is_locked(&to->lock), "both heaps are locked");
    remove_from_heap(from, slab);
    add_to_heap(to, slab);
}

size_t slab_take(struct thread_heap *heap, struct span *slab, void **end, size_t wanted) {
    ASSERT(is_locked_owner(heap, slab) && slab->available, "blocks come from the owner's ring");
    ASSERT_COSTLY(counts_its_free_blocks(slab), "a slab counts its free blocks");
    size_t count = min_size(wanted, slab->available), size = slab->block_size;
    void **last = end - count;
    char *base = slab->start;
    for (uint64_t *word = slab->free_bits; end > last; word++, base += WORD_BITS * size) {
        uint64_t bits = *word;
        if (bits == UINT64_MAX && end - last >= WORD_BITS) {
            /* A whole free word is usual in a new slab, and this takes a third of the work. */
            end -= WORD_BITS;
#pragma GCC unroll 16
            for (size_t i = 0; i < WORD_BITS; i++) end[WORD_BITS - 1 - i] = base + i * size;
            bits = 0;
        }
        for (; bits && end > last; bits &= bits - 1)
            *--end = base + (unsigned)__builtin_ctzll(bits) * size;
        *word = bits;
    }
    slab->age = SLAB_ACTIVE;
    slab->available -= count;
    heap->available_bytes -= count * size;
    if (!slab->available) leave_ring(heap, slab);
    return count;
}

static NOINLINE void release_slab(struct thread_heap *heap, struct span *slab) {
    remove_from_heap(heap, slab);
    slab_table_set(heap, slab, false);
    map_interior(slab, NULL);
    span_free(slab);
}

inline void slab_add_available(struct thread_heap *heap, struct span *slab, size_t count) {
    ASSERT(is_locked_owner(heap, slab), "blocks return to a slab under its owner's lock");
    if (!slab->available && count) join_ring(heap, slab);
    slab->age = SLAB_ACTIVE;
    STORE_RELAXED(heap->slabs_changed, true);
    slab->available += count;
    heap->available_bytes += count * slab->block_size;
    ASSERT_COSTLY(counts_its_free_blocks(slab), "a slab counts its free blocks");
    if (UNLIKELY(slab->available == slab->capacity) && !slab->uncounted) release_slab(heap, slab);
}

void slabs_release(struct thread_heap *heap, void *const *blocks, size_t count) {
    for (void *const *end = blocks + count; blocks < end;) {
        struct span *slab = slab_of_freed(*blocks);
        void *const *first = blocks;
        do {
            struct freed_bits freed = slab_gather_freed(slab, &blocks, end);
            slab_mark_free(slab, freed.word, freed.bits);
        } while (blocks < end && slab_holds(slab, *blocks));
        slab_add_available(heap, slab, blocks - first);
    }
}

/* Only housekeeping and trims withhold blocks, so a few records serve. */
static struct withheld withheld[8];

static struct withheld *claim_record(struct span *slab) {
    for (struct withheld *record = withheld; record < withheld + COUNT_OF(withheld); record++)
        if (atomic_compare_exchange_strong(&record->slab, &(struct span *){NULL}, slab))
            return record;
    return NULL;
}

struct withheld *slab_withhold(struct thread_heap *heap, struct span *slab) {
    ASSERT(is_locked_owner(heap, slab) && slab->available, "blocks come from the owner's ring");
    struct withheld *record = claim_record(slab);
    if (!record) return NULL;
    for (size_t i = 0; i < bitmap_words(slab->capacity); i++) {
        record->bits[i] = slab->free_bits[i];
        slab->free_bits[i] = 0;
    }
    heap->available_bytes -= available_bytes(slab);
    slab->available = 0;
    leave_ring(heap, slab);
    return record;
}

void slab_get_free_bits(const struct span *slab, uint64_t bits[SLAB_WORDS]) {
    size_t words = bitmap_words(slab->capacity);
    for (size_t i = 0; i < words; i++) bits[i] = slab->free_bits[i];
    for (const struct withheld *record = withheld; record < withheld + COUNT_OF(withheld); record++)
        for (size_t i = 0; LOAD_RELAXED(record->slab) == slab && i < words; i++)
            bits[i] |= record->bits[i];
}

/* The slab changes owner only under the old one's lock. */
static struct thread_heap *lock_owner(const struct span *slab) {
    for (;;) {
        struct thread_heap *heap = atomic_load_explicit(&slab->owner, memory_order_acquire);
        os_lock(&heap->lock);
        if (LOAD_RELAXED(slab->owner) == heap) return heap;
        os_unlock(&heap->lock);
    }
}

void slab_lock_and_restore(struct withheld *record) {
    struct span *slab = LOAD_RELAXED(record->slab);
    const uint64_t *bits = record->bits;
    struct thread_heap *heap = lock_owner(slab);
    size_t count = bitmap_count(bits, 0, slab->capacity);
    bool unchanged = slab->age == SLAB_PURGED && slab->available + count < slab->capacity;
    for (size_t i = 0; i < bitmap_words(slab->capacity); i++) slab_mark_free(slab, i, bits[i]);
    atomic_store_explicit(&record->slab, NULL, memory_order_release);
    slab_add_available(heap, slab, count);
    if (unchanged) slab->age = SLAB_PURGED;
    os_unlock(&heap->lock);
}

void slabs_after_fork(void) {
    for (struct withheld *record = withheld; record < withheld + COUNT_OF(withheld); record++)
        if (LOAD_RELAXED(record->slab)) slab_lock_and_restore(record);
}
