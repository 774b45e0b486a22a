#include "track/core/sample.h"

#include "config/options.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "stack/hash.h"

static _Thread_local uint64_t generator;

/* The clock is mixed in, so that threads, forks and runs all choose differently. */
uint64_t sample_random(void) {
    return generator = hash_add(generator + (uintptr_t)&generator, os_now_ns());
}

/* Returns -ln(u) for u = bits / 2^64, without libm. Each leading zero of `bits` adds ln 2. For what
 * remains, -ln(u) = 2 * atanh(z) with z = (1 - u) / (1 + u), and that series converges quickly. */
static double exponential(uint64_t bits) {
    const double ln_2 = 0.6931471805599453;
    int halvings = __builtin_clzll(bits | 1);
    double u = (double)(int64_t)((bits | 1) << halvings >> 1) / 0x1p63;
    double z = (1 - u) / (1 + u), sum = 0;
    for (int odd = 15; odd > 0; odd -= 2) sum = sum * z * z + 1.0 / odd;
    return halvings * ln_2 + 2 * z * sum;
}

static int64_t draw_gap(void) {
    return (int64_t)(exponential(sample_random()) * (double)options.sample_interval);
}

bool sample_is_due(struct heap *heap, enum partition partition, size_t size) {
    return heap_count_towards_sample(heap, partition, size, draw_gap);
}
