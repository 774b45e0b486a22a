/* Begins and ends a tracked block's life. Allocating, freeing and resizing are built from these
 * functions. Call them in a critical section.
 *
 * From the level `leaks` up, the bytes of a new block are filled or zeroed. Otherwise the pointers
 * that the memory's last user left there would make lost blocks seem held. Memory that was never
 * written is left alone, so sparse blocks stay out of RSS. At `sample` nothing is cleared, since
 * clearing every block would cost more than sampling does. */
#pragma once

#include "heap/fast.h"
#include "track/checks/fill.h"
#include "track/checks/guard_pages.h"
#include "track/core/site.h"
#include "track/threads/numbers.h"

/* Whether the fast paths may run: there are no guard pages, and no signal has interrupted Sumac. */
ALWAYS_INLINE bool fast_path_is_open(const struct track_thread *thread) {
    return !LOAD_RELAXED(guard_pages_selector) && !in_critical_section(thread) &&
           !os_thread_locks.count;
}

/* Whether a compact header has room for this site, and for the next allocation number. */
ALWAYS_INLINE bool lifecycle_fits_compact(uint32_t site) {
    return !(site >> COMPACT_SITE_BITS) && !LOAD_RELAXED(numbers.are_long);
}

/* Allocates a zeroed block with room for a compact header, from the heap with this number. */
ALWAYS_INLINE struct compact_header *lifecycle_alloc_compact(uint16_t heap, size_t size) {
    struct compact_header *header = heap_alloc_fast_from(heap, PARTITION_COMPACT, size);
    if (UNLIKELY(!header)) return NULL;
    if (LIKELY(size <= GRANULE)) return fill_units_with_zeros(header + 1, size), header;
    /* If `bits` is 0, the block has no earlier user to clean up after. The write comes first,
     * because reading untouched memory and then writing to it takes two page faults. */
    header->name = 0;
    atomic_signal_fence(memory_order_seq_cst);
    if (header->bits) heap_clear(header, COMPACT_PREFIX, COMPACT_PREFIX + size);
    return header;
}

/* What goes into a new block's header. These are not bit-fields, so that the compiler can fold the
 * members that the fast path passes as constants. */
struct new_block {
    size_t size;
    uint32_t site, stack, tag;
    enum track_kind kind;
    enum block_state state;
    enum level level;
    unsigned alignment_log2; /* COMPACT_ALIGNMENT_LOG2 for a compact header */
    bool resized, guard_page;
};

/* Both are 0 for a block that has no number. */
struct block_serial {
    uint64_t number;
    uint32_t ordinal;
};

ALWAYS_INLINE struct block_serial lifecycle_count(struct track_thread *thread,
                                                  struct new_block block) {
    if (!block_state_is_numbered(block.state)) return (struct block_serial){0};
    uint64_t number = numbers_next(thread);
    thread_count(&thread->live_blocks, 1);
    thread_count(&thread->live_bytes, block.size);
    return (struct block_serial){number, counts_next_ordinal(thread, block.stack)};
}

ALWAYS_INLINE void lifecycle_write_compact(struct compact_header *header, struct new_block block,
                                           struct block_serial serial) {
    header->name = (uint64_t)block.site << COMPACT_NUMBER_BITS | serial.number;
    header->bits = block.size + block.tag * COMPACT_BITS(.tag = 1) +
                   block.kind * COMPACT_BITS(.kind = 1) + block.state * COMPACT_BITS(.state = 1) +
                   block.resized * COMPACT_BITS(.resized = true) +
                   COMPACT_BITS(.mark = COMPACT_MARK) + serial.ordinal * COMPACT_BITS(.ordinal = 1);
}

ALWAYS_INLINE void lifecycle_write_full(struct header *header, struct new_block block,
                                        struct block_serial serial) {
    uint64_t bits = block.size + block.tag * BITS(.tag = 1) + block.kind * BITS(.kind = 1) +
                    block.state * BITS(.state = 1) + block.resized * BITS(.resized = true) +
                    block.guard_page * BITS(.guard_page = true);
    uint64_t number_word = serial.number + block.level * NUMBER_WORD(.level = 1) +
                           block.alignment_log2 * NUMBER_WORD(.alignment_log2 = 1);
    uint64_t site_word = (uint64_t)serial.ordinal << 32 | block.site;
    header->bits = bits;
    header->number_word = number_word;
    header->site_word = site_word;
    header->checksum = checksum_of(bits, number_word, site_word, header);
    header->guard = GUARD_WORD;
    ASSERT_COSTLY(header_is_live(header), "a new header is whole");
}

/* Turns the memory at `address` into a tracked block: numbers and counts it, writes its header and
 * guards, and fills it from the offset `unfilled` on. Every tracked block is made here, by the fast
 * path and the general one alike. */
ALWAYS_INLINE struct block_serial lifecycle_make(struct track_thread *thread, void *address,
                                                 struct new_block block, size_t unfilled) {
    struct block_serial serial = lifecycle_count(thread, block);
    if (block.alignment_log2 == COMPACT_ALIGNMENT_LOG2) {
        lifecycle_write_compact(address, block, serial);
        return serial;
    }
    lifecycle_write_full(address, block, serial);
    bool is_ordinary = block.alignment_log2 == HEADER_ALIGNMENT_LOG2 && !block.guard_page;
    char *bytes = is_ordinary ? (char *)address + HEADER_SIZE : header_bytes(address);
    if (block.level == LEVEL_FULL && is_ordinary && !unfilled)
        fill_units(bytes, block.size, SUMAC_FILL_NEW);
    else if (block.level == LEVEL_FULL && unfilled < block.size)
        fill_range(bytes + unfilled, block.size - unfilled, SUMAC_FILL_NEW);
    if (is_ordinary)
        tail_write(bytes + block.size, block.site);
    else
        header_write_guards(address);
    return serial;
}

/* The caller fills in the header's size, kind, state, tag, level, alignment and site. */
struct alloc_request {
    struct header header;
    bool zeroed;
    bool wants_guard_page;
    struct heap *heap;
};

/* Whether the requested block gets a compact header. */
ALWAYS_INLINE bool lifecycle_is_compact(const struct alloc_request *request) {
    const struct header *header = &request->header;
    return header->level == LEVEL_LEAKS && header->size <= SMALL_MAX &&
           header_is_ordinary(header) && lifecycle_fits_compact(header->site);
}

/* Allocates, numbers and guards a block, and fills it from the offset `unfilled` on. False if
 * memory is exhausted. */
bool lifecycle_begin(struct track_thread *thread, struct alloc_request request, size_t unfilled,
                     struct tracked_block *block);

/* Like lifecycle_begin, for a block that was resized in place from `old_size`. block->header must
 * hold the new header. */
void lifecycle_begin_at(struct track_thread *thread, struct tracked_block *block, size_t old_size);

/* Marks a live block as freed, and passes it to the quarantine or the heap. */
void lifecycle_end(struct track_thread *thread, const struct tracked_block *block, uint32_t site);
