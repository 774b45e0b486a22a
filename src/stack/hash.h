/* The hash behind stable ids. Users save those ids, so these functions must never change. */
#pragma once

#include "base/base.h"

/* Every frame of generated code counts as the same, since its address means nothing later. */
#define HASH_OF_GENERATED_CODE GOLDEN_RATIO_64

/* Mixed into the hash of a script's frame, to set it apart. No stable id includes such a frame. */
#define HASH_OF_SCRIPT (GOLDEN_RATIO_64 >> 1)

/* Stands for the callers that the depot had no room for. */
#define HASH_OF_CUT_FRAMES (~GOLDEN_RATIO_64)

/* The hash of a stack, given the hash of the caller's stack and the hash of the innermost frame.
 * The empty stack's hash is 0. */
ALWAYS_INLINE uint64_t hash_push(uint64_t caller, uint64_t frame) {
    uint64_t product = caller * GOLDEN_RATIO_64;
    return (product << 31 | product >> 33) + frame;
}

/* Spreads every bit of `value` over the result. */
static inline uint64_t hash_add(uint64_t hash, uint64_t value) {
    hash ^= value;
    for (int round = 0; round < 3; round++) {
        hash = (hash + 1) * GOLDEN_RATIO_64;
        hash ^= hash >> 32;
    }
    return hash;
}

static inline uint64_t hash_add_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t at = 0; at < size; at++) hash = hash_push(hash, ((const uint8_t *)bytes)[at]);
    return hash_add(hash, size);
}
