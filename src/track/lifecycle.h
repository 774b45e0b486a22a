/* Beginning and ending a tracked block's life, from which allocating, freeing and resizing are
 * built. Call these in a critical section.
 *
 * From the level `leaks` up, the bytes of a new block are filled or zeroed. Otherwise the scan
 * would take the pointers that the memory's last user left there for the new block's own. */
#pragma once

#include "heap/fast.h"
#include "track/checks/fill.h"
#include "track/checks/guard_pages.h"
#include "track/core/site.h"

/* Whether the fast paths may run: there are no guard pages, and no signal has interrupted Sumac. */
ALWAYS_INLINE bool fast_path_is_open(const struct track_thread *thread) {
    return !LOAD_RELAXED(guard_pages_selector) && !in_critical_section(thread) &&
           !os_thread_locks.count;
}

/* Zeroes a new compact block, whose `bits` are still as its last user left them. Write its `name`
 * first: to read untouched memory and then write to it takes two page faults. */
ALWAYS_INLINE void lifecycle_clear_compact(struct compact_header *header, size_t size) {
    if (LIKELY(size <= GRANULE))
        fill_units_with_zeros(header + 1, size);
    else if (header->bits)
        heap_clear(header, COMPACT_PREFIX, COMPACT_PREFIX + size);
}

/* The header has its size, kind, state, tag, level, alignment and site. */
struct alloc_request {
    struct header header;
    bool zeroed;
    bool wants_guard_page;
    struct heap *heap;
};

/* Whether such a block gets a compact header. */
bool lifecycle_is_compact(const struct alloc_request *request);

/* Allocates, numbers and guards a block, and fills it from the offset `unfilled` on. False if
 * memory is exhausted. */
bool lifecycle_begin(struct track_thread *thread, struct alloc_request request, size_t unfilled,
                     struct tracked_block *block);

/* The same for a block of `old_size` that was resized in place, and has its new header. */
void lifecycle_begin_at(struct track_thread *thread, struct tracked_block *block, size_t old_size);

/* Marks a live block as freed, and passes it to the quarantine or the heap. */
void lifecycle_end(struct track_thread *thread, const struct tracked_block *block, uint32_t site);
