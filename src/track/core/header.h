/* The header that starts every block of the heap's full partition, and the guards around the game's
 * bytes.
 *
 *     ordinary    | header | the game's bytes | tail |
 *     aligned     | header | ... | front | the game's bytes | tail |
 *     guard page  | header ... (one OS page) | ... front | the game's bytes | guard page |
 *
 * A header is written in a critical section by the thread that allocates or frees its block. The
 * heap never writes into blocks, so a freed one stays readable until its memory is used again.
 * Where a function takes a header and an `address`, the header may be a copy of the one there.
 * The copy of a compact header has this form too.
 *
 * Small blocks at the level `leaks` have a shorter header and no guards. See compact_header. */
#pragma once

#include "heap/backend/partition.h"
#include "heap/heap.h"
#include "track/core/block.h"
#include "track/core/level.h"
#include "track/threads/numbers.h"
#include "track/threads/thread.h"

#include <string.h>

/* The compact header, which a small block has at the level `leaks`. It lies just before the game's
 * bytes, in the heap's compact partition, and there are no guards. A block whose site or number
 * does not fit gets a full header instead. */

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

#define GUARD_BYTE 0xfd
#define GUARD_WORD 0xfdfdfdfdu

/* The full header. The fields that best name a block lie farthest from the game's bytes, where an
 * underrun reaches last. */
struct header {
    union {
        struct {
            uint64_t size : 48; /* as requested */
            uint64_t tag : 8;
            uint64_t kind : 2;  /* enum track_kind */
            uint64_t state : 2; /* enum block_state */
            uint64_t resized : 1;
            uint64_t guard_page : 1;
            uint64_t freed : 1;
            uint64_t filled : 1; /* freed, and must still hold the fill pattern */
        };
        uint64_t bits;
    };
    union {
        struct {
            uint64_t number : 56;
            uint64_t level : 2;          /* of tracking, when the block was made */
            uint64_t alignment_log2 : 6; /* gives the offset of the game's bytes */
        };
        uint64_t number_word;
    };
    union {
        struct {
            uint32_t site;
            uint32_t ordinal; /* K of the stable id STACK#K */
        };
        uint64_t site_word;
    };
    union {
        struct {
            uint32_t checksum; /* of the header's address and all the fields above */
            uint32_t guard;    /* constant, so that writing any usual value is noticed */
        };
        struct { /* once freed */
            uint32_t free_site;
            uint32_t freed_checksum;
        };
    };
};

enum {
    HEADER_SIZE = sizeof(struct header),
    HEADER_ALIGNMENT_LOG2 = 4,   /* an ordinary block's alignment is 16 bytes */
    COMPACT_ALIGNMENT_LOG2 = 63, /* stands for a compact header, in a copy */
    FRONT_SIZE = 16,
    TAIL_SIZE = 8,
};
_Static_assert(HEADER_SIZE == 32, "the game's bytes must stay aligned");
_Static_assert(HEADER_SIZE + TAIL_SIZE <= 48, "the documented cost of a block");

/* The largest size or alignment. It fits the header, and size + alignment cannot overflow. */
#define TRACK_SIZE_MAX ((size_t)(sizeof(size_t) == 8 ? 1ULL << 47 : (1ULL << 31) - 64))

/* The fast paths work on whole words, which the compiler keeps in registers. These macros give the
 * word in which only the given fields are set. */
#define BITS(...) (((struct header){__VA_ARGS__}).bits)
#define NUMBER_WORD(...) (((struct header){__VA_ARGS__}).number_word)

/* The store is atomic because a visitor may call header_says_freed while another thread is freeing
 * the block. It can be relaxed, since the quarantine keeps the block readable either way. */
ALWAYS_INLINE void header_add_bits(struct header *header, uint64_t fields) {
    __atomic_store_n(&header->bits, header->bits | fields, __ATOMIC_RELAXED);
}

static inline bool header_says_freed(struct heap_block slot) {
    uint64_t freed =
        slot.partition == PARTITION_COMPACT ? COMPACT_BITS(.freed = true) : BITS(.freed = true);
    return __atomic_load_n((const uint64_t *)slot.start, __ATOMIC_RELAXED) & freed;
}

ALWAYS_INLINE uint32_t checksum_of(uint64_t bits, uint64_t number_word, uint64_t site_word,
                                   const void *address) {
    return (uint32_t)((bits + 3 * number_word + 5 * site_word + (uintptr_t)address) *
                          GOLDEN_RATIO_64 >>
                      32);
}

ALWAYS_INLINE uint32_t header_checksum(const struct header *header, const void *address) {
    return checksum_of(header->bits, header->number_word, header->site_word, address);
}

ALWAYS_INLINE void header_write_checksum(struct header *header, const void *address) {
    header->checksum = header_checksum(header, address);
    header->guard = GUARD_WORD;
}

ALWAYS_INLINE void header_write_freed_checksum(struct header *header, uint32_t free_site) {
    header->free_site = free_site;
    header->freed_checksum = header_checksum(header, header) ^ free_site;
}

/* header_is_live and header_is_freed also verify the checksum, so both are false for a damaged
 * header. */
ALWAYS_INLINE bool header_is_live(const struct header *header) {
    return header->guard == GUARD_WORD && !header->freed &&
           header->checksum == header_checksum(header, header);
}

ALWAYS_INLINE bool header_is_freed(const struct header *header) {
    return header->freed &&
           header->freed_checksum == (header_checksum(header, header) ^ header->free_site);
}

ALWAYS_INLINE bool header_is_ordinary(const struct header *header) {
    return !header->guard_page && header->alignment_log2 == HEADER_ALIGNMENT_LOG2;
}

ALWAYS_INLINE bool header_is_compact(const struct header *header) {
    return header->alignment_log2 == COMPACT_ALIGNMENT_LOG2;
}

/* Whether the block's guards are checked. */
ALWAYS_INLINE bool header_is_checked(const struct header *header) {
    return header->level == LEVEL_FULL || header->guard_page;
}

/* The offsets from the header to the game's bytes, and to the guard page. */
size_t header_unusual_offset(const struct header *header);
size_t header_guard_page_offset(const struct header *header);

ALWAYS_INLINE size_t header_offset(const struct header *header) {
    if (LIKELY(header_is_ordinary(header))) return HEADER_SIZE;
    return header_is_compact(header) ? COMPACT_PREFIX : header_unusual_offset(header);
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

/* If this is true, header_find_broken_guard would find nothing. */
ALWAYS_INLINE bool header_has_ordinary_intact_tail(const struct header *header) {
    return header_is_ordinary(header) &&
           tail_read((const char *)(header + 1) + header->size) == tail_for(header->site);
}

/* Writes the front and the tail of a block that is not ordinary. */
void header_write_guards(const struct header *header);

/* Finds a changed byte in the front or the tail of a live block, as an offset from the game's
 * pointer. False if there is none. */
bool header_find_broken_guard(const struct header *header, ptrdiff_t *offset);

/* A block of either tracked partition, with a copy of its header. */
struct tracked_block {
    struct header *address;
    struct header header;
    size_t capacity;
};

static inline char *tracked_bytes(const struct tracked_block *block) {
    return (char *)block->address + header_offset(&block->header);
}

/* Copies the header of a block of the heap. False unless the block has an intact header, live or
 * freed. */
bool header_read(struct heap_block slot, struct tracked_block *block);

/* Like header_read, given the game's pointer to the start of the block. */
bool header_read_at(const void *pointer, struct tracked_block *block);

/* Like header_read, for a tracked block whose header has been copied to `bytes`. `sites` is the
 * number of sites in the block's process. */
bool header_decode(struct heap_block slot, const void *bytes, uint32_t sites,
                   struct header *header);
struct header header_expand(const struct compact_header *compact);

static inline struct block header_describe(const struct header *header, const void *address) {
    return (struct block){
        .address = (uintptr_t)address + header_offset(header),
        .size = header->size,
        .number = header->number,
        .site = header->site,
        .ordinal = header->ordinal,
        .kind = header->kind,
        .state = header->state,
        .tag = header->tag,
        .resized = header->resized,
        .sampled = header->level == LEVEL_SAMPLE,
    };
}

/* Takes a block out of the totals. */
void header_uncount(struct track_thread *thread, const struct tracked_block *block);
