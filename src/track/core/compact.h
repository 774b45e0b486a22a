/* The header of a small block at the level `leaks`. It lies just before the game's bytes, in the
 * heap's compact partition, and there are no guards. A block whose site or number does not fit gets
 * a full header instead. The rules of header.h apply. */
#pragma once

#include "heap/backend/partition.h"
#include "track/threads/numbers.h"

enum { COMPACT_NUMBER_BITS = SHORT_NUMBER_BITS, COMPACT_SITE_BITS = 22, COMPACT_MARK = 1 };

/* The fields that best name a block lie farthest from an overrun of the block before. */
struct compact_header {
    union {
        struct {
            uint64_t size : 16;
            uint64_t tag : 8;
            uint64_t kind : 2;
            uint64_t state : 2;
            uint64_t resized : 1;
            uint64_t freed : 1;
            uint64_t mark : 2; /* COMPACT_MARK, so that neither zeros nor ones pass for a header */
            uint64_t ordinal : 32;
        };
        uint64_t bits;
    };
    union {
        struct {
            uint64_t number : COMPACT_NUMBER_BITS;
            uint64_t site : COMPACT_SITE_BITS;
        };
        uint64_t name;
    };
};
_Static_assert(sizeof(struct compact_header) == COMPACT_PREFIX, "the documented cost of a block");

#define COMPACT_BITS(...) (((struct compact_header){__VA_ARGS__}).bits)

/* Relaxed, for the reason given at header_add_bits. */
static inline void compact_add_bits(struct compact_header *header, uint64_t fields) {
    __atomic_store_n(&header->bits, header->bits | fields, __ATOMIC_RELAXED);
}
