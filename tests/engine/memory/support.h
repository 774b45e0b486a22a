/* What the tests of the allocators share. */
#pragma once

#include "../support.h"

#include <sumac/scratch.h>

#define HEAP sumac_router_get(SUMAC_SLOT_HEAP)
#define TEMP sumac_router_get(SUMAC_SLOT_TEMP)
#define STACK sumac_router_get(SUMAC_SLOT_STACK)
#define SOLVER sumac_router_get(SUMAC_SLOT_SOLVER)
#define DEBUG sumac_router_get(SUMAC_SLOT_DEBUG)
#define FRAME sumac_frame_allocator()

static inline struct sumac_allocator_stats stats_of(sumac_allocator *allocator) {
    struct sumac_allocator_stats stats;
    sumac_get_allocator_stats(allocator, &stats, sizeof stats);
    return stats;
}

/* Mostly small, with a tail of sizes up to `largest`. */
static inline size_t some_size(uint64_t *seed, size_t largest) {
    return 1 + below(seed, below(seed, 50) ? 300 : largest);
}

static inline bool is_all(const void *block, size_t size, unsigned char value) {
    return !size || (*(const unsigned char *)block == value &&
                     !memcmp(block, (const char *)block + 1, size - 1));
}

/* A game's allocator, with only the required operations, over another. */
struct counter {
    sumac_allocator base;
    sumac_allocator *inner;
    size_t live_bytes;
    size_t calls;
    bool refuses;
};

static inline void *counter_alloc(sumac_allocator *self, size_t size) {
    struct counter *counter = (struct counter *)self;
    REQUIRE(size && size <= PTRDIFF_MAX);
    if (counter->refuses) return NULL;
    counter->live_bytes += size;
    counter->calls++;
    return sumac_block_alloc(counter->inner, size);
}

static inline void counter_free(sumac_allocator *self, void *block, size_t size) {
    struct counter *counter = (struct counter *)self;
    REQUIRE(block && size);
    counter->live_bytes -= size;
    sumac_block_free(counter->inner, block, size);
}

static inline struct counter counter_over(sumac_allocator *inner) {
    static const struct sumac_allocator_ops ops = {
        .struct_size = sizeof ops, .alloc = counter_alloc, .free = counter_free};
    return (struct counter){.base = {&ops}, .inner = inner};
}
