#include "track/lifecycle.h"

#include "heap/fast.h"
#include "track/checks/fill.h"
#include "track/checks/quarantine.h"
#include "track/core/counts.h"

/* From this size on, a block that skips the quarantine is remembered, to name in a double free. */
enum { REMEMBERED_SIZE = 64 * KB };

static void number_and_count(struct track_thread *thread, struct alloc_request *request) {
    request->header.number = counts_next_number();
    request->header.ordinal = counts_next_ordinal(request->data);
    thread_count(&thread->live_blocks, 1);
    thread_count(&thread->live_bytes, request->header.size);
}

void lifecycle_begin_at(struct track_thread *thread, struct header *address,
                        struct alloc_request request, size_t unfilled) {
    ASSERT(in_critical_section(thread), "a header is written in a critical section");
    ASSERT_COSTLY(header_offset(&request.header) + request.header.size <= heap_block_size(address),
                  "a block has room for its header and its bytes");
    if (request.header.state == BLOCK_INTERNAL)
        counts_add_internal(heap_block_size(address));
    else
        number_and_count(thread, &request);
    header_write_checksum(&request.header, address);
    *address = request.header;

    char *bytes = header_bytes(address);
    if (unfilled < address->size)
        fill_range(bytes + unfilled, address->size - unfilled, SUMAC_FILL_NEW);
    if (header_is_ordinary(address))
        tail_write(bytes + address->size, address->site);
    else
        header_write_guards(address);
}

struct header *lifecycle_begin(struct track_thread *thread, struct alloc_request request,
                               size_t unfilled) {
    struct header *header = &request.header, *address = NULL;
    size_t size = header->size;
    if (guard_pages_in_use && header->state != BLOCK_INTERNAL &&
        guard_page_is_wanted(size, header->site))
        address = guard_page_alloc(header);
    bool is_zero = false;
    if (!address) {
        size_t total = header_offset(header) + size + TAIL_SIZE;
        if (total < size) return NULL;
        is_zero = request.zeroed && header_is_ordinary(header);
        size_t alignment = (size_t)1 << header->alignment_log2;
        bool growing = header->resized && alignment <= HEAP_ALIGNMENT;
        address = is_zero   ? heap_alloc_zeroed(total)
                  : growing ? heap_alloc_growing(total)
                            : heap_alloc_aligned(total, alignment);
    }
    if (!address) return NULL;
    lifecycle_begin_at(thread, address, request, request.zeroed ? size : unfilled);
    if (request.zeroed && !is_zero) memset(header_bytes(address), 0, size);
    return address;
}

static bool has_batch(struct track_thread *thread) {
    /* In a signal handler, the call that was interrupted may be using the batch. */
    if (atomic_load_explicit(&thread->depth, memory_order_relaxed) > 1) return false;
    if (os_in_locked_section() || thread == thread_spare()) return false;
    if (!thread->batch) quarantine_swap_batch(thread);
    return thread->batch != NULL;
}

void lifecycle_end(struct track_thread *thread, struct header *header, size_t capacity,
                   uint32_t site) {
    ASSERT(in_critical_section(thread), "a block is freed in a critical section");
    bool pinned = header->number && header->number <= quarantine_pinned_up_to;
    bool fits =
        capacity <= quarantine_limits.block || (header->guard_page && quarantine_limits.block);
    bool held = (pinned || (fits && !quarantine_pinned_up_to)) && has_batch(thread);

    header_uncount(thread, header, capacity);
    bool filled = fill_limit && !pinned && !header->guard_page;
    header_add_bits(header, BITS(.freed = true, .filled = filled));
    header_write_freed_checksum(header, site);
    if (filled) fill_units(header_bytes(header), header->size, SUMAC_FILL_FREED);
    if (header->guard_page && held && !pinned) guard_page_protect_freed(header);

    if (held) return quarantine_hold(thread, header, capacity);
    if (pinned) return; /* leaked, since a visitor may still be reading it */
    if (capacity >= REMEMBERED_SIZE && !os_in_locked_section()) quarantine_remember(header);
    if (header->guard_page)
        guard_page_release(header);
    else
        heap_free_fast(header);
}
