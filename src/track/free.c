/* Freeing while tracking. A block is checked, and any fault reported, outside the gate. */
#include "heap/fast.h"
#include "track/fill.h"
#include "track/free_site.h"
#include "track/inspect.h"
#include "track/life.h"
#include "track/quarantine.h"
#include "track/tag.h"
#include "track/watch.h"

/* From this size on, a block that skips the quarantine is remembered, to name in a double free. */
enum { REMEMBERED_SIZE = 64 * KB };

void life_uncount(struct track_thread *thread, const struct header *header, size_t capacity) {
    if (UNLIKELY(header->state == BLOCK_INTERNAL)) return blocks_count_internal(capacity, false);
    thread_count(&thread->live_blocks, SIZE_MAX);
    thread_count(&thread->live_bytes, -(size_t)header->size);
}

static bool has_batch(struct track_thread *thread) {
    /* In a signal handler, the call that was interrupted may be using the batch. */
    if (atomic_load_explicit(&thread->depth, memory_order_relaxed) > 1) return false;
    if (os_in_locked_section() || thread == thread_spare()) return false;
    if (!thread->batch) quarantine_swap_batch(thread);
    return thread->batch != NULL;
}

void life_end(struct track_thread *thread, struct header *header, size_t capacity, uint32_t site) {
    bool pinned = header->number && header->number <= quarantine_pinned_up_to;
    bool fits = capacity <= quarantine_limits.block || (header->fenced && quarantine_limits.block);
    bool held = (pinned || (fits && !quarantine_pinned_up_to)) && has_batch(thread);

    life_uncount(thread, header, capacity);
    bool filled = fill_limit && !pinned && !header->fenced;
    header_add_to_shape(header, SHAPE(.freed = true, .filled = filled));
    header_seal_freed(header, site);
    if (filled) fill_units(header_bytes(header), header->size, SUMAC_FILL_FREED);
    if (header->fenced && held && !pinned) fence_shut(header);

    if (held) return quarantine_hold(thread, header, capacity);
    if (pinned) return; /* lost for good, which is better than pulled from under a visitor */
    if (capacity >= REMEMBERED_SIZE && !os_in_locked_section()) quarantine_remember(header);
    if (header->fenced)
        fence_release(header);
    else
        heap_free_fast(header);
}

static void free_claimed(struct track_thread *thread, struct claim claim) {
    size_t capacity;
    struct header *header = life_accept(claim, &capacity);
    if (!header) return;
    struct block block = header_describe(header, header);
    if (watch_frees()) watch_free(&block, claim.notice.site);
    gate_enter(thread);
    life_end(thread, header, capacity, claim.notice.site);
    gate_leave(thread);
    if (block.tag) tag_move(block.tag, block.size, 0, 0);
}

bool track_free(void *block, size_t size, enum track_kind kind, const void *caller) {
    if (!heap_capacity_at(block) && heap_locate(block, &(struct heap_block){0}) == HEAP_FOREIGN)
        return false;
    struct track_thread *thread = thread_get();
    if (UNLIKELY(!thread)) {
        track_enter();
        bool ours = track_free(block, size, kind, caller);
        track_leave();
        return ours;
    }
    struct stack_notes *notes;
    struct claim claim = {block, size, {(enum occasion)kind, site_capture(thread, caller, &notes)}};
    free_claimed(thread, claim);
    if (UNLIKELY(thread->damaged_count)) quarantine_report_damage(thread, claim.notice);
    return true;
}

/* Whether this is an intact block, neither aligned, internal nor forever, that is freed rightly. */
ALWAYS_INLINE bool is_plain(const struct header *header, size_t size, enum track_kind kind) {
    uint64_t either_way = SHAPE(.size = 2 * SMALL_MAX - 1, .tag = TAGS_MAX - 1, .resized = true);
    return (header->shape & ~either_way) == kind * SHAPE(.kind = 1) &&
           header->alignment_log2 == HEADER_ALIGNMENT_LOG2 && header->guard == GUARD_WORD &&
           header->seal == header_checksum(header, header) &&
           (size == TRACK_NO_SIZE || size == header->size) &&
           tail_read((const char *)(header + 1) + header->size) == tail_for(header->site);
}

/* life_end, for such a block. */
ALWAYS_INLINE void end_plain(struct track_thread *thread, struct header *header, size_t capacity,
                             uint32_t site) {
    if (UNLIKELY(!thread->batch || capacity > quarantine_limits.block || quarantine_pinned_up_to))
        return life_end(thread, header, capacity, site);
    size_t size = header->size;
    thread_count(&thread->live_blocks, SIZE_MAX);
    thread_count(&thread->live_bytes, -size);
    header_add_to_shape(header, SHAPE(.freed = true) | (fill_limit ? SHAPE(.filled = true) : 0));
    header_seal_freed(header, site);
    fill_units(header + 1, size, SUMAC_FILL_FREED);
    quarantine_hold(thread, header, capacity);
}

bool track_free_plain(void *block, size_t size, enum track_kind kind, const void *caller) {
    struct track_thread *thread = this_thread;
    struct header *header = (struct header *)((uintptr_t)block - HEADER_SIZE);
    size_t capacity = heap_small_size(header);
    if (UNLIKELY(!capacity || (uintptr_t)header % HEAP_ALIGNMENT || watch_frees() ||
                 !life_may_be_plain(thread)))
        return false;
    __builtin_prefetch((char *)header + capacity - HEAP_ALIGNMENT, 1); /* about where the tail is */
    if (UNLIKELY(!is_plain(header, size, kind))) return false;

    uint32_t site = free_site_of(thread, caller), tag = header->tag;
    size = header->size;
    gate_enter(thread);
    end_plain(thread, header, capacity, site);
    gate_leave(thread);
    if (UNLIKELY(tag)) tag_move(tag, size, 0, 0);
    if (UNLIKELY(thread->damaged_count))
        quarantine_report_damage(thread, (struct notice){(enum occasion)kind, site_here(caller)});
    return true;
}

void track_report_foreign(const void *pointer, bool resizing, const void *caller) {
    struct fault fault;
    inspect_stray(pointer, false, &fault);
    fault.notice = (struct notice){resizing ? BY_REALLOC : BY_FREE, site_here(caller)};
    fault_report(&fault);
}
