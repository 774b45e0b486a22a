#include "heap/local/span_cache.h"

#include "heap/backend/spans.h"

/* A cache takes from the budget for caches in steps, so that it seldom touches the shared count. */
#define BUDGET_STEP (SPAN_CACHE_LONGEST * GRANULE)

/* The cache keeps at most DEPTH spans of each length. More would keep free neighbours from
 * merging. */
enum { LENGTHS = 6 * SPAN_CACHE_STEPS + 1, DEPTH = 16 };

struct span_cache {
    /* The thread that exchanges a slot's span for NULL has that span. The exchange acquires, and
     * pairs with the release in span_cache_put. Another thread may flush the cache, so a slot below
     * the owner's count may be empty. */
    struct span *_Atomic slots[LENGTHS][DEPTH];
    _Atomic size_t budget; /* taken from the budget for caches; orders nothing */

    /* Only the owner uses these. They still count spans that other threads have taken, until the
     * owner finds out. */
    uint8_t counts[LENGTHS];
    size_t bytes;
};

static size_t index_of(size_t granules) {
    unsigned shift = span_cache_shift(granules);
    return shift * SPAN_CACHE_STEPS + ((granules - 1) >> shift);
}

static size_t size_at(size_t index) {
    size_t shift = index < SPAN_CACHE_STEPS ? 0 : index / SPAN_CACHE_STEPS - 1;
    return (((index - shift * SPAN_CACHE_STEPS) << shift) + 1) * GRANULE;
}

static struct span_cache *cache_of(const struct thread_heap *heap) {
    return atomic_load_explicit(&heap->span_cache, memory_order_acquire);
}

static struct span *empty_slot(struct span *_Atomic *slot) {
    return LOAD_RELAXED(*slot) ? atomic_exchange_explicit(slot, NULL, memory_order_acquire) : NULL;
}

struct span *span_cache_take(struct thread_heap *heap, size_t granules, size_t alignment) {
    struct span_cache *cache = cache_of(heap);
    if (!cache || granules > SPAN_CACHE_LONGEST) return NULL;
    size_t index = index_of(granules);
    for (size_t count = cache->counts[index]; count--;) {
        cache->counts[index] = (uint8_t)count;
        cache->bytes -= granules * GRANULE;
        struct span *span = empty_slot(&cache->slots[index][count]);
        if (!span) continue;
        span_set_use(span, SPAN_LARGE);
        if (LIKELY(!((uintptr_t)span->start & (alignment - 1)))) return span;
        span_free(span);
    }
    return NULL;
}

static void forget_empty_slots(struct span_cache *cache) {
    for (size_t index = 0; index < LENGTHS; index++)
        for (uint8_t *count = &cache->counts[index];
             *count && !LOAD_RELAXED(cache->slots[index][*count - 1]); --*count)
            cache->bytes -= size_at(index);
}

static NOINLINE bool make_room(struct span_cache *cache, size_t size) {
    size_t budget = LOAD_RELAXED(cache->budget);
    if (!budget) forget_empty_slots(cache);
    if (cache->bytes + size <= budget) return true;
    if (!cache_budget_take(BUDGET_STEP)) return false;
    ADD_RELAXED(cache->budget, BUDGET_STEP);
    return true;
}

static COLD struct span_cache *new_cache(struct thread_heap *heap) {
    struct span_cache *cache = arena_metadata(heap->arena, sizeof *cache);
    atomic_store_explicit(&heap->span_cache, cache, memory_order_release);
    return cache;
}

bool span_cache_put(struct thread_heap *heap, struct span *span) {
    size_t granules = span->granules, size = granules * GRANULE;
    if (granules > SPAN_CACHE_LONGEST || span_cache_round(granules) != granules) return false;
    struct span_cache *cache = cache_of(heap) ?: new_cache(heap);
    if (!cache) return false;
    if (cache->bytes + size > LOAD_RELAXED(cache->budget) && !make_room(cache, size)) return false;
    size_t index = index_of(granules), count = cache->counts[index];
    if (count == DEPTH) return false;
    cache->counts[index] = (uint8_t)(count + 1);
    cache->bytes += size;
    span_set_use(span, SPAN_CACHED);
    atomic_store_explicit(&cache->slots[index][count], span, memory_order_release);
    return true;
}

void span_cache_flush(struct thread_heap *heap) {
    struct span_cache *cache = cache_of(heap);
    if (!cache) return;
    cache_budget_give(EXCHANGE_RELAXED(cache->budget, 0));
    for (size_t index = 0; index < LENGTHS; index++) {
        for (size_t depth = 0; depth < DEPTH; depth++) {
            struct span *span = empty_slot(&cache->slots[index][depth]);
            if (span) span_free(span);
        }
    }
}

size_t span_cache_bytes(const struct thread_heap *heap) {
    struct span_cache *cache = cache_of(heap);
    size_t bytes = 0;
    for (size_t index = 0; cache && index < LENGTHS; index++)
        for (size_t depth = 0; depth < DEPTH; depth++)
            bytes += LOAD_RELAXED(cache->slots[index][depth]) ? size_at(index) : 0;
    return bytes;
}
