/* Freeing while tracking. A block is checked, and any error reported, outside the critical section.
 *
 * track_free takes any pointer. track_free_full and track_free_compact take only an intact,
 * ordinary small block, and can then skip the search for the block and the copy of its header. */
#include "heap/fast.h"
#include "track/checks/fill.h"
#include "track/checks/free_request.h"
#include "track/checks/quarantine.h"
#include "track/core/tag.h"
#include "track/errors/free_site.h"
#include "track/hooks/hooks.h"
#include "track/lifecycle.h"
#include "track/track.h"

static void end_block(struct track_thread *thread, const struct tracked_block *ending,
                      uint32_t site) {
    struct block block = header_describe(&ending->header, ending->address);
    if (hooks_want_frees()) hooks_on_free(&block, site);
    critical_begin(thread);
    lifecycle_end(thread, ending, site);
    log_replace(&thread->log, &block, NULL);
    critical_end(thread);
    if (block.tag) tag_move(&block, NULL);
}

bool track_free(void *block, size_t size, enum track_kind kind, const void *caller) {
    if (heap_locate(block, &(struct heap_block){0}) == HEAP_FOREIGN) return false;
    struct track_thread *thread = thread_get();
    if (UNLIKELY(!thread)) {
        track_enter();
        bool ours = track_free(block, size, kind, caller);
        track_leave();
        return ours;
    }
    struct tracked_block ending;
    struct free_request request = {block, size, {.operation = (enum operation)kind}};
    bool is_simple = !hooks_want_frees() && free_request_needs_no_check(block, &ending);
    if (!is_simple) request.context.site = site_capture(thread, caller);
    if (is_simple || free_request_check(request, &ending))
        end_block(thread, &ending, request.context.site);
    if (UNLIKELY(thread->damaged_count)) quarantine_report_damage(thread, request.context);
    return true;
}

/* Whether the block is checked, is intact and is not aligned, internal or forever, and the call
 * matches it. */
ALWAYS_INLINE bool is_ordinary_free(const struct header *header, size_t size,
                                    enum track_kind kind) {
    uint64_t ignored = BITS(.size = 2 * SMALL_MAX - 1, .tag = TAGS_MAX - 1, .resized = true);
    return (header->bits & ~ignored) == kind * BITS(.kind = 1) && header->level == LEVEL_FULL &&
           header->alignment_log2 == HEADER_ALIGNMENT_LOG2 && header->guard == GUARD_WORD &&
           header->checksum == header_checksum(header, header) &&
           (size == TRACK_NO_SIZE || size == header->size) &&
           tail_read((const char *)(header + 1) + header->size) == tail_for(header->site);
}

/* What lifecycle_end does, for a block that has passed is_ordinary_free. `is_default` says that the
 * block is in the default heap. */
ALWAYS_INLINE void end_fast(struct track_thread *thread, struct header *header, size_t capacity,
                            uint32_t site, bool is_default) {
    if (UNLIKELY(!is_default || !thread->batch || capacity > quarantine_limits.block ||
                 quarantine_pinned_up_to))
        return lifecycle_end(thread, &(struct tracked_block){header, *header, capacity}, site);
    size_t size = header->size;
    thread_count(&thread->live_blocks, SIZE_MAX);
    thread_count(&thread->live_bytes, -size);
    header_add_bits(header, BITS(.freed = true) | (fill_limit ? BITS(.filled = true) : 0));
    header_write_freed_checksum(header, site);
    fill_units(header + 1, size, SUMAC_FILL_FREED);
    quarantine_hold(thread, header, capacity);
}

/* Whether a header of this size before the pointer would be aligned, and in the block's own span.
 * Check this before looking the header's address up. A block of another kind may start where a slab
 * of tracked ones ends, and another thread may be changing that slab. */
ALWAYS_INLINE bool has_room_for_header(const void *block, size_t size) {
    return (uintptr_t)block % HEAP_ALIGNMENT == 0 && (uintptr_t)block % GRANULE >= size;
}

bool track_free_full(void *block, size_t size, enum track_kind kind, const void *caller) {
    if (UNLIKELY(!has_room_for_header(block, HEADER_SIZE))) return false;
    struct track_thread *thread = this_thread;
    struct header *header = (struct header *)((uintptr_t)block - HEADER_SIZE);
    size_t capacity = heap_small_size(PARTITION_FULL, header);
    const struct span *other_heaps = LIKELY(capacity) ? NULL : heap_slab_at(PARTITION_FULL, header);
    if (other_heaps) capacity = other_heaps->block_size;
    if (UNLIKELY(!capacity || hooks_want_frees() || !fast_path_is_open(thread))) return false;
    __builtin_prefetch((char *)header + capacity - HEAP_ALIGNMENT, 1); /* about where the tail is */
    if (UNLIKELY(!is_ordinary_free(header, size, kind))) return false;

    uint32_t site = free_site_of(thread, caller), tag = header->tag;
    size = header->size;
    critical_begin(thread);
    log_free(&thread->log, header->site, tag, size, header->number);
    end_fast(thread, header, capacity, site, !other_heaps);
    critical_end(thread);
    if (UNLIKELY(tag)) tag_subtract(tag, size);
    if (UNLIKELY(thread->damaged_count))
        quarantine_report_damage(thread,
                                 (struct error_context){(enum operation)kind, site_here(caller)});
    return true;
}

bool track_free_compact(void *block) {
    if (UNLIKELY(!has_room_for_header(block, COMPACT_PREFIX))) return false;
    struct track_thread *thread = this_thread;
    struct compact_header *header = (struct compact_header *)((uintptr_t)block - COMPACT_PREFIX);
    struct thread_heap *heap = heap_thread.own[PARTITION_COMPACT];
    struct bin *bin = heap_bin_for(heap, header, &(uintptr_t){0});
    const struct span *slab = LIKELY(bin) ? NULL : heap_slab_at(PARTITION_COMPACT, header);
    if (UNLIKELY(slab)) {
        heap = thread_heap_at_hand(span_heap(slab), PARTITION_COMPACT);
        bin = heap_bin_for(heap, header, &(uintptr_t){0});
    }
    if (UNLIKELY(!bin || hooks_want_frees() || !fast_path_is_open(thread))) return false;
    struct compact_header copy = *header;
    uint64_t checked = COMPACT_BITS(.state = 3, .freed = true, .mark = 3);
    if (UNLIKELY((copy.bits & checked) != COMPACT_BITS(.mark = COMPACT_MARK))) return false;
    critical_begin(thread);
    bool may_free = !quarantine_pinned_up_to;
    if (LIKELY(may_free)) {
        thread_count(&thread->live_blocks, SIZE_MAX);
        thread_count(&thread->live_bytes, -(size_t)copy.size);
        log_free(&thread->log, copy.site, copy.tag, copy.size, copy.number);
        compact_add_bits(header, COMPACT_BITS(.freed = true));
        if (UNLIKELY(!heap_push(heap, bin, header))) heap_free(header);
    }
    critical_end(thread);
    if (UNLIKELY(copy.tag) && may_free) tag_subtract(copy.tag, copy.size);
    return may_free;
}

void track_report_foreign(const void *pointer, bool resizing, const void *caller) {
    free_request_report_foreign(
        pointer, (struct error_context){resizing ? BY_REALLOC : BY_FREE, site_here(caller)});
}
