#include "track/lifecycle.h"

#include "heap/heaps.h"
#include "track/checks/quarantine.h"
#include "track/threads/numbers.h"

/* A block of at least this size that skips the quarantine is remembered, so that a double free can
 * name it. With a much smaller value, small blocks would push the large ones out of the ring. */
enum { REMEMBERED_SIZE = 64 * KB };

static void begin_at(struct track_thread *thread, struct tracked_block *block, size_t unfilled) {
    struct header *header = &block->header;
    ASSERT(in_critical_section(thread), "a header is written in a critical section");
    ASSERT_COSTLY(header_offset(header) + header->size <= heap_block_size(block->address),
                  "a block has room for its header and its bytes");
    if (header->state == BLOCK_INTERNAL)
        thread_count(&thread->internal_bytes, block->capacity = heap_block_size(block->address));
    struct new_block made = {.size = header->size,
                             .site = header->site,
                             .stack = site_get(header->site)->stack,
                             .tag = header->tag,
                             .kind = header->kind,
                             .state = header->state,
                             .level = header->level,
                             .alignment_log2 = header->alignment_log2,
                             .resized = header->resized,
                             .guard_page = header->guard_page};
    struct block_serial serial = lifecycle_make(thread, block->address, made, unfilled);
    header->number = serial.number;
    header->ordinal = serial.ordinal;
}

/* Whether a block has bytes from the offset `unfilled` on that must be zeroed, since no fill will
 * cover them. */
static bool needs_clearing(const struct header *header, size_t unfilled) {
    size_t filled = header->level == LEVEL_FULL ? fill_limit : 0;
    return header->level >= LEVEL_LEAKS && header->size > unfilled &&
           header->size - unfilled > filled;
}

static void clear_from(const struct tracked_block *block, size_t unfilled) {
    size_t offset = header_offset(&block->header);
    if (needs_clearing(&block->header, unfilled))
        heap_clear(block->address, offset + unfilled, offset + block->header.size);
}

void lifecycle_begin_at(struct track_thread *thread, struct tracked_block *block, size_t old_size) {
    clear_from(block, old_size);
    begin_at(thread, block, old_size);
}

static void *allocate_compact(struct heap *heap, struct header *header) {
    header->alignment_log2 = COMPACT_ALIGNMENT_LOG2;
    return lifecycle_alloc_compact(heap->number, header->size);
}

/* Sets *is_zero if the block's bytes are known to be 0. */
static void *allocate(struct alloc_request *request, size_t old_size, bool *is_zero) {
    struct header *header = &request->header;
    if ((*is_zero = lifecycle_is_compact(request))) return allocate_compact(request->heap, header);
    void *guarded = request->wants_guard_page ? guard_page_alloc(request->heap, header) : NULL;
    if (guarded) return guarded;
    size_t total = header_offset(header) + header->size + TAIL_SIZE;
    size_t alignment = (size_t)1 << header->alignment_log2;
    if (total < header->size) return NULL;
    bool growing = header->resized && header->size > old_size && alignment <= HEAP_ALIGNMENT;
    unsigned form = growing ? BLOCK_GROWING : BLOCK_PLAIN;
    if (request->zeroed && header_is_ordinary(header)) form = BLOCK_ZEROED;
    if (!request->zeroed && needs_clearing(header, old_size)) form |= BLOCK_CLEARED;
    *is_zero = form & (BLOCK_ZEROED | BLOCK_CLEARED);
    return heap_alloc_from(request->heap, PARTITION_FULL, total, alignment, form);
}

bool lifecycle_begin(struct track_thread *thread, struct alloc_request request, size_t unfilled,
                     struct tracked_block *block) {
    bool is_zero = false;
    size_t size = request.header.size;
    if (!(block->address = allocate(&request, unfilled, &is_zero))) return false;
    block->header = request.header;
    if (!is_zero && !request.zeroed) clear_from(block, unfilled);
    begin_at(thread, block, request.zeroed ? size : unfilled);
    if (request.zeroed && !is_zero) memset(tracked_bytes(block), 0, size);
    return true;
}

static bool has_batch(struct track_thread *thread) {
    /* In a signal handler, the call that was interrupted may be using the batch. */
    if (atomic_load_explicit(&thread->depth, memory_order_relaxed) > 1) return false;
    if (os_in_locked_section() || thread == thread_spare()) return false;
    if (!thread->batch) quarantine_swap_batch(thread);
    return thread->batch != NULL;
}

static void hold(struct track_thread *thread, const struct tracked_block *block) {
    heap_note_held_back(block->address, block->capacity);
    quarantine_hold(thread, block->address, block->capacity);
}

/* A pinned block that cannot be held is leaked, since a visitor may still be reading it. */
static void end_compact(struct track_thread *thread, const struct tracked_block *block,
                        bool pinned) {
    compact_add_bits((struct compact_header *)block->address, COMPACT_BITS(.freed = true));
    if (!pinned)
        heap_free_fast(PARTITION_COMPACT, block->address);
    else if (has_batch(thread))
        hold(thread, block);
}

void lifecycle_end(struct track_thread *thread, const struct tracked_block *block, uint32_t site) {
    ASSERT(in_critical_section(thread), "a block is freed in a critical section");
    struct header *header = block->address;
    size_t capacity = block->capacity;
    bool pinned = block->header.number && block->header.number <= quarantine_pinned_up_to;
    header_uncount(thread, block);
    if (header_is_compact(&block->header)) return end_compact(thread, block, pinned);

    bool is_full = header->level == LEVEL_FULL && quarantine_limits.block;
    bool fits = is_full && (capacity <= quarantine_limits.block || header->guard_page);
    bool held = (pinned || (fits && !quarantine_pinned_up_to)) && has_batch(thread);
    bool filled = fill_limit && header->level == LEVEL_FULL && !pinned && !header->guard_page;
    header_add_bits(header, BITS(.freed = true, .filled = filled));
    header_write_freed_checksum(header, site);
    if (filled) fill_units(header_bytes(header), header->size, SUMAC_FILL_FREED);
    if (header->guard_page && held && !pinned) guard_page_protect_freed(header);

    if (held) return hold(thread, block);
    if (pinned) return;
    if (capacity >= REMEMBERED_SIZE && !os_in_locked_section()) quarantine_remember(header);
    if (!header->guard_page)
        heap_free_fast(PARTITION_FULL, header);
    else if (header->level == LEVEL_SAMPLE)
        guard_page_retire_sample(header);
    else
        guard_page_release(header);
}
