/* Resizing while tracking. It counts as a free and a new allocation, even if nothing moves.
 *
 * A tracked block stays in the tracker's hands even if its new size is not to be tracked. Otherwise
 * a buffer that grows in small steps would be copied in and out as it was sampled or not. */
#include "heap/fast.h"
#include "heap/heaps.h"
#include "track/checks/free_request.h"
#include "track/checks/guard_pages.h"
#include "track/checks/quarantine.h"
#include "track/core/tag.h"
#include "track/hooks/hooks.h"
#include "track/lifecycle.h"
#include "track/tagged.h"
#include "track/track.h"

size_t track_block_size(const void *pointer) {
    struct tracked_block block;
    return header_read_at(pointer, &block) && !block.header.freed ? block.header.size : 0;
}

/* Resizes the block without copying it, and returns its header's address. NULL if that is not
 * possible. */
static void *resize_in_heap(const struct tracked_block *old, const struct alloc_request *request) {
    size_t size = request->header.size;
    if (quarantine_pinned_up_to || request->wants_guard_page ||
        header_is_compact(&old->header) != lifecycle_is_compact(request))
        return NULL;
    if (header_is_compact(&old->header))
        return class_of(size) == class_of(old->header.size) ? old->address : NULL;
    if (!header_is_ordinary(&old->header)) return NULL;
    /* The hooks must hear of the free before another thread can be given the old address. */
    return heap_resize(old->address, HEADER_SIZE + size + TAIL_SIZE, !hooks_want_frees());
}

static void begin_in_place(struct track_thread *thread, const struct tracked_block *old,
                           void *address, struct header header, struct tracked_block *block) {
    header.alignment_log2 = old->header.alignment_log2;
    *block = (struct tracked_block){address, header, 0};
    header_uncount(thread, old);
    lifecycle_begin_at(thread, block, old->header.size);
}

static bool begin_copy(struct track_thread *thread, struct alloc_request request, void *bytes,
                       size_t size, struct tracked_block *block) {
    if (!lifecycle_begin(thread, request, size, block)) return false;
    size = min_size(size, block->header.size);
    if (block->header.guard_page)
        memcpy(tracked_bytes(block), bytes, size);
    else
        heap_copy(tracked_bytes(block), bytes, size);
    return true;
}

/* Programs expect shrinking never to fail, so if there is no memory for a copy, the block stays
 * where it is. A compact header, or the header of a block with a guard page, cannot describe the
 * new size. For those blocks this returns false, and the caller leaves the block unchanged. */
static bool shrink_in_full_heap(struct track_thread *thread, const struct tracked_block *old,
                                struct header header, struct tracked_block *block) {
    if (old->header.guard_page || header_is_compact(&old->header) || header.size > old->header.size)
        return false;
    begin_in_place(thread, old, old->address, header, block);
    return true;
}

static void *notify(struct track_thread *thread, const struct block *old,
                    const struct tracked_block *made) {
    struct block block = header_describe(&made->header, made->address);
    critical_begin(thread);
    log_replace(&thread->log, old, &block);
    critical_end(thread);
    if (hooks_active()) hooks_on_alloc(&block);
    tag_move(old, &block);
    return tracked_bytes(made);
}

/* One critical section covers both blocks, so that a dump has exactly one of them. */
static void *resize(struct track_thread *thread, const struct tracked_block *old,
                    struct alloc_request request, uint32_t site) {
    struct block described = header_describe(&old->header, old->address);
    struct tracked_block block;
    critical_begin(thread);
    void *in_place = resize_in_heap(old, &request);
    if (in_place) begin_in_place(thread, old, in_place, request.header, &block);
    bool copied =
        !in_place && begin_copy(thread, request, tracked_bytes(old), old->header.size, &block);
    bool done = in_place || copied || shrink_in_full_heap(thread, old, request.header, &block);
    if (done && hooks_want_frees()) {
        critical_end(thread);
        hooks_on_free(&described, site);
        critical_begin(thread);
    }
    if (copied) lifecycle_end(thread, old, site);
    critical_end(thread);
    if (done) return notify(thread, &described, &block);
    return request.header.size <= old->header.size ? tracked_bytes(old) : NULL;
}

/* A block stays in its heap, stays internal or forever at any level, and keeps its tag unless the
 * thread has one. */
static struct alloc_request request_after(const void *address, const struct header *old,
                                          size_t size, enum level level, uint32_t site) {
    struct header header = {.size = size,
                            .resized = true,
                            .level = level,
                            .alignment_log2 = HEADER_ALIGNMENT_LOG2,
                            .site = site};
    if (old->state == BLOCK_INTERNAL || old->state == BLOCK_FOREVER) {
        header.state = old->state;
        if (level < LEVEL_LEAKS) header.level = LEVEL_LEAKS;
    } else {
        header.state = level == LEVEL_OFF ? BLOCK_UNTRACKED : scopes_state();
    }
    if (header.state != BLOCK_INTERNAL) header.tag = scopes_tag(scopes_state()) ?: old->tag;
    return (struct alloc_request){header, .wants_guard_page = guard_page_is_wanted(&header),
                                  heap_at(address)};
}

/* Under on_error=log, a game that resizes a freed or damaged block gets a copy of what is left. */
static void *copy_after_error(void *pointer, size_t size, const void *caller) {
    struct heap_block slot;
    struct tracked_block old;
    if (heap_locate(pointer, &slot) != HEAP_BLOCK) return NULL;
    if (header_read_at(pointer, &old) ? old.header.guard_page : pointer != slot.start + HEADER_SIZE)
        return NULL;
    void *copy = track_alloc(heap_table_get(slot.heap), size, HEAP_ALIGNMENT, false, TRACK_MALLOC,
                             LEVEL_FULL, caller);
    size_t left = slot.start + slot.size - (char *)pointer;
    return copy ? memmove(copy, pointer, min_size(size, left)) : NULL;
}

static void *resize_tracked(struct track_thread *thread, void *pointer, size_t size,
                            enum level level, const void *caller) {
    struct tracked_block old;
    struct free_request request = {pointer, TRACK_NO_SIZE, {.operation = BY_REALLOC}};
    bool is_simple = level != LEVEL_FULL && free_request_needs_no_check(pointer, &old);
    if (level != LEVEL_OFF || !is_simple || hooks_want_frees())
        request.context.site = site_capture(thread, caller);
    if (!is_simple && !free_request_check(request, &old))
        return copy_after_error(pointer, size, caller);
    if (size > TRACK_SIZE_MAX) return NULL;
    uint32_t site = request.context.site;
    void *resized =
        resize(thread, &old,
               request_after(old.address, &old.header, size, level, site ?: old.header.site), site);
    if (thread->damaged_count) quarantine_report_damage(thread, request.context);
    return resized;
}

static void *resize_untracked(struct track_thread *thread, void *pointer, size_t size,
                              enum level level, const void *caller) {
    if (size > TRACK_SIZE_MAX) return NULL;
    struct block old = tagged_describe(pointer);
    struct alloc_request request = request_after(pointer, &(struct header){.tag = old.tag}, size,
                                                 level, site_capture(thread, caller));
    struct tracked_block block;
    critical_begin(thread);
    bool copied = begin_copy(thread, request, pointer, old.size, &block);
    critical_end(thread);
    if (!copied) return size <= old.size ? pointer : NULL;
    tagged_free_uncounted(&old);
    return notify(thread, &old, &block);
}

void *track_realloc(void *block, size_t size, enum level level, const void *caller) {
    struct track_thread *thread = thread_get();
    if (UNLIKELY(!thread)) {
        track_enter();
        void *resized = track_realloc(block, size, level, caller);
        track_leave();
        return resized;
    }
    bool is_untracked = partition_is_untracked(heap_partition_at(block));
    return (is_untracked ? resize_untracked : resize_tracked)(thread, block, size, level, caller);
}
