/* The guard header that starts every tracked block of the heap, and the tail guard after it.
 *
 *     ordinary   | header | the game's bytes | tail |
 *     aligned    | header | ... | front | the game's bytes | tail |
 *     fenced     | header ... (one OS page) | ... front | the game's bytes | (one OS page, shut) |
 *
 * A header is written inside a gate by the thread that is allocating or freeing its block. The heap
 * never writes into blocks, so a freed one stays readable until its memory is used again. */
#pragma once

#include "track/blocks.h"

#include <string.h>

#define GUARD_BYTE 0xfd
#define GUARD_WORD 0xfdfdfdfdu

/* The fields that best name a block lie farthest from it, where an underrun reaches last. */
struct header {
    union {
        struct {
            uint64_t size : 48; /* as requested */
            uint64_t tag : 8;
            uint64_t kind : 2;  /* enum track_kind */
            uint64_t state : 2; /* enum block_state */
            uint64_t resized : 1;
            uint64_t fenced : 1;
            uint64_t freed : 1;
            uint64_t filled : 1; /* freed, and must still hold the fill pattern */
        };
        uint64_t shape;
    };
    union {
        struct {
            uint64_t number : 58;
            uint64_t alignment_log2 : 6; /* gives the offset of the game's bytes */
        };
        uint64_t serial;
    };
    union {
        struct {
            uint32_t site;
            uint32_t ordinal; /* K of the stable id */
        };
        uint64_t origin;
    };
    union {
        struct {
            uint32_t seal;  /* a checksum of the address and all the fields above */
            uint32_t guard; /* constant, so that writing any usual value is noticed */
        };
        struct { /* once freed */
            uint32_t free_site;
            uint32_t freed_seal;
        };
    };
};

enum {
    HEADER_SIZE = sizeof(struct header),
    HEADER_ALIGNMENT_LOG2 = 4, /* that of an ordinary block */
    FRONT_SIZE = 16,
    TAIL_SIZE = 8,
};
_Static_assert(HEADER_SIZE == 32, "the game's bytes must stay aligned");
_Static_assert(HEADER_SIZE + TAIL_SIZE <= 48, "the documented cost of a block");

/* The largest size or alignment: it fits the header, and two of them cannot overflow. */
#define TRACK_SIZE_MAX ((size_t)(sizeof(size_t) == 8 ? 1ULL << 47 : (1ULL << 31) - 64))

/* The fast paths work on whole words, which stay in registers, where fields would not. These are
 * the words in which only the given fields are set. */
#define SHAPE(...) (((struct header){__VA_ARGS__}).shape)
#define SERIAL(...) (((struct header){__VA_ARGS__}).serial)

/* A visit asks whether a block is freed while another thread may be freeing it. These two order
 * nothing: the quarantine keeps the block readable either way. */
ALWAYS_INLINE void header_add_to_shape(struct header *header, uint64_t fields) {
    __atomic_store_n(&header->shape, header->shape | fields, __ATOMIC_RELAXED);
}

ALWAYS_INLINE bool header_says_freed(const struct header *header) {
    return __atomic_load_n(&header->shape, __ATOMIC_RELAXED) & SHAPE(.freed = true);
}

/* `home` is where the header lies in the heap. */
ALWAYS_INLINE uint32_t checksum_of(uint64_t shape, uint64_t serial, uint64_t origin,
                                   const void *home) {
    return (uint32_t)((shape + 3 * serial + 5 * origin + (uintptr_t)home) * 0x9e3779b97f4a7c15 >>
                      32);
}

/* `header` may be a copy of the one at `home`. */
ALWAYS_INLINE uint32_t header_checksum(const struct header *header, const void *home) {
    return checksum_of(header->shape, header->serial, header->origin, home);
}

ALWAYS_INLINE void header_seal(struct header *header, const void *home) {
    header->seal = header_checksum(header, home);
    header->guard = GUARD_WORD;
}

ALWAYS_INLINE void header_seal_freed(struct header *header, uint32_t free_site) {
    header->free_site = free_site;
    header->freed_seal = header_checksum(header, header) ^ free_site;
}

/* Whether this is the intact header of a live block, or of a freed one. */
ALWAYS_INLINE bool header_is_live(const struct header *header) {
    return header->guard == GUARD_WORD && !header->freed &&
           header->seal == header_checksum(header, header);
}

ALWAYS_INLINE bool header_is_freed(const struct header *header) {
    return header->freed &&
           header->freed_seal == (header_checksum(header, header) ^ header->free_site);
}

ALWAYS_INLINE bool header_is_ordinary(const struct header *header) {
    return !header->fenced && header->alignment_log2 == HEADER_ALIGNMENT_LOG2;
}

/* From the header to the game's bytes, and to the shut page of a fenced block. */
size_t header_unusual_offset(const struct header *header);
size_t header_fence_offset(const struct header *header);

ALWAYS_INLINE size_t header_offset(const struct header *header) {
    return LIKELY(header_is_ordinary(header)) ? HEADER_SIZE : header_unusual_offset(header);
}

ALWAYS_INLINE char *header_bytes(const struct header *header) {
    return (char *)header + header_offset(header);
}

/* The second half of the tail repeats the site, which names a block whose header is damaged. */
ALWAYS_INLINE uint64_t tail_for(uint32_t site) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the constant half comes first");
    return (uint64_t)(site ^ GUARD_WORD) << 32 | GUARD_WORD;
}

ALWAYS_INLINE uint64_t tail_read(const char *end) {
    uint64_t tail;
    memcpy(&tail, end, sizeof tail);
    return tail;
}

ALWAYS_INLINE void tail_write(char *end, uint32_t site) {
    uint64_t tail = tail_for(site);
    memcpy(end, &tail, sizeof tail);
}

/* Writes the front and the tail of a block that is not ordinary. */
void header_write_guards(const struct header *header);

/* Finds a changed byte in the front or the tail of a live block, as an offset from the game's
 * pointer. False if there is none. */
bool header_find_broken_guard(const struct header *header, ptrdiff_t *offset);

/* Makes what it can of a header that is neither live nor freed, in a block of this capacity. False
 * if it is beyond recognition. Fields that cannot be right are set to 0. */
bool header_salvage(const struct header *home, size_t capacity, struct header *salvaged);

/* `header` may be a copy of the one at `home`. */
struct block header_describe(const struct header *header, const void *home);
