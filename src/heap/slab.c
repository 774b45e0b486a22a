#include "heap/slab.h"

#include "heap/span_cache.h"

/* At the back of the ring, to gather more free blocks before its turn comes. */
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

static void own(struct thread_heap *heap, struct span *slab) {
    atomic_store_explicit(&slab->owner, heap, memory_order_release);
    address_map_set_slab(slab, &heap->bins[slab->size_class]);
    join_ring(heap, slab);
    heap->classes[slab->size_class].slab_count++;
    heap->available_bytes += available_bytes(slab);
    heap->slack_bytes += span_size(slab) - slab->extent;
}

static void disown(struct thread_heap *heap, struct span *slab) {
    leave_ring(heap, slab);
    heap->classes[slab->size_class].slab_count--;
    heap->available_bytes -= available_bytes(slab);
    heap->slack_bytes -= span_size(slab) - slab->extent;
}

void slab_create(struct thread_heap *heap, struct span *span, unsigned size_class) {
    uint32_t size = size_classes[size_class].size;
    span->size_class = (uint8_t)size_class;
    span->rest = SLAB_BUSY;
    span->capacity = span->available = (uint16_t)((uint32_t)span_size(span) / size);
    span->block_size = size;
    span->extent = span->capacity * size;
    span->unannounced = 0;
    span->reciprocal = ((1ULL << RECIPROCAL_BITS) + size - 1) / size;
    atomic_store_explicit(&span->remote_count, 0, memory_order_relaxed);
    for (size_t i = 0, left = span->capacity; left; left -= min_size(left, WORD_BITS), i++) {
        span->free_bits[i] = UINT64_MAX >> (WORD_BITS - min_size(left, WORD_BITS));
        atomic_store_explicit(&span->remote_bits[i], 0, memory_order_relaxed);
    }
    span_set_use(span, SPAN_SLAB);
    own(heap, span);
}

void slab_transfer(struct thread_heap *from, struct thread_heap *to, struct span *slab) {
    disown(from, slab);
    own(to, slab);
}

size_t slab_take(struct thread_heap *heap, struct span *slab, void **end, size_t wanted) {
    size_t count = min_size(wanted, slab->available), size = slab->block_size;
    void **last = end - count;
    char *base = slab->start;
    for (uint64_t *word = slab->free_bits; end > last; word++, base += WORD_BITS * size) {
        uint64_t bits = *word;
        if (bits == UINT64_MAX && end - last >= WORD_BITS) {
            /* The usual case in a new slab, and a third of the work. */
            end -= WORD_BITS;
#pragma GCC unroll 16
            for (size_t i = 0; i < WORD_BITS; i++) end[WORD_BITS - 1 - i] = base + i * size;
            bits = 0;
        }
        for (; bits && end > last; bits &= bits - 1)
            *--end = base + (unsigned)__builtin_ctzll(bits) * size;
        *word = bits;
    }
    slab->rest = SLAB_BUSY;
    slab->available -= count;
    heap->available_bytes -= count * size;
    if (!slab->available) leave_ring(heap, slab);
    return count;
}

static NOINLINE void dissolve(struct thread_heap *heap, struct span *slab) {
    disown(heap, slab);
    address_map_set_slab(slab, NULL);
    span_cache_put(heap, slab);
}

inline void slab_gained(struct thread_heap *heap, struct span *slab, size_t count) {
    if (!slab->available && count) join_ring(heap, slab);
    slab->rest = SLAB_BUSY;
    slab->available += count;
    heap->available_bytes += count * slab->block_size;
    if (UNLIKELY(slab->available == slab->capacity) && !slab->unannounced) dissolve(heap, slab);
}

void slabs_give(struct thread_heap *heap, void *const *blocks, size_t count) {
    for (void *const *end = blocks + count; blocks < end;) {
        struct span *slab = slab_of_freed(*blocks);
        void *const *first = blocks;
        do {
            struct freed_bits freed = slab_gather_freed(slab, &blocks, end);
            slab_mark_free(slab, freed.word, freed.bits);
        } while (blocks < end && slab_holds(slab, *blocks));
        slab_gained(heap, slab, blocks - first);
    }
}
