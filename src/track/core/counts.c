#include "track/core/counts.h"

struct block_counter block_counter;

static _Atomic size_t internal_bytes;

void counts_add_internal(size_t change) {
    atomic_fetch_add_explicit(&internal_bytes, change, memory_order_relaxed);
}

size_t counts_internal_bytes(void) {
    return atomic_load_explicit(&internal_bytes, memory_order_relaxed);
}
