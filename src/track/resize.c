/* Resizing while tracking. It counts as a free and a new allocation, even if nothing moves. */
#include "heap/heap.h"
#include "track/checks/free_request.h"
#include "track/checks/guard_pages.h"
#include "track/checks/quarantine.h"
#include "track/core/tag.h"
#include "track/hooks/hooks.h"
#include "track/lifecycle.h"
#include "track/track.h"

/* The header of the block that this pointer is the start of, if it is intact, live or freed. */
static const struct header *header_of(const void *pointer) {
    struct heap_block block;
    if (heap_locate(pointer, &block) != HEAP_BLOCK) return NULL;
    const struct header *header = (const struct header *)block.start;
    bool intact = header_is_live(header) || header_is_freed(header);
    return intact && header_bytes(header) == pointer ? header : NULL;
}

size_t track_block_size(const void *block) {
    const struct header *header = header_of(block);
    return header && !header->freed ? header->size : 0;
}

/* Gives the block its new size without copying it, if the heap can. */
static struct header *resize_in_place(struct track_thread *thread, struct header *header,
                                      size_t capacity, struct alloc_request request) {
    size_t size = request.header.size;
    if (!header_is_ordinary(header) || quarantine_pinned_up_to ||
        (guard_pages_in_use && guard_page_is_wanted(size, request.header.site)))
        return NULL;
    struct header old = *header;
    /* The hooks must hear of the free before another thread can be given the old address. */
    struct header *address =
        heap_resize(header, HEADER_SIZE + size + TAIL_SIZE, !hooks_want_frees());
    if (!address) return NULL;
    header_uncount(thread, &old, capacity);
    lifecycle_begin_at(thread, address, request, old.size);
    return address;
}

/* Programs expect shrinking never to fail, so with no memory for a copy the block stays where it
 * is. */
static struct header *shrink_in_full_heap(struct track_thread *thread, struct header *header,
                                          size_t capacity, struct alloc_request request) {
    if (header->guard_page || request.header.size > header->size) return NULL;
    request.header.alignment_log2 = header->alignment_log2;
    header_uncount(thread, header, capacity);
    lifecycle_begin_at(thread, header, request, request.header.size);
    return header;
}

/* One critical section covers both blocks, so that a dump has exactly one of them. */
static struct header *resize(struct track_thread *thread, struct header *header, size_t capacity,
                             struct alloc_request request) {
    struct block old = header_describe(header, header);
    uint32_t site = request.header.site;
    critical_begin(thread);
    struct header *address = resize_in_place(thread, header, capacity, request);
    bool copied = !address && (address = lifecycle_begin(thread, request, old.size));
    if (copied)
        memcpy(header_bytes(address), header_bytes(header), min_size(old.size, address->size));
    if (!address) address = shrink_in_full_heap(thread, header, capacity, request);
    if (address && hooks_want_frees()) {
        critical_end(thread);
        hooks_on_free(&old, site);
        critical_begin(thread);
    }
    if (copied) lifecycle_end(thread, header, capacity, site);
    critical_end(thread);
    if (!address) return NULL;

    struct block block = header_describe(address, address);
    if (hooks_active()) hooks_on_alloc(&block);
    if (old.tag || block.tag) tag_move(old.tag, old.size, block.tag, block.size);
    return address;
}

/* Under on_error=log, a game that resizes a freed or damaged block gets a copy of what is left. */
static void *copy_after_error(void *pointer, size_t size, const void *caller) {
    struct heap_block block;
    if (heap_locate(pointer, &block) != HEAP_BLOCK) return NULL;
    const struct header *header = header_of(pointer);
    if (header ? header->guard_page : pointer != block.start + HEADER_SIZE) return NULL;
    void *copy = track_alloc(size, HEAP_ALIGNMENT, false, TRACK_MALLOC, caller);
    size_t left = block.start + block.size - (char *)pointer;
    return copy ? memmove(copy, pointer, min_size(size, left)) : NULL;
}

void *track_realloc(void *block, size_t size, const void *caller) {
    struct track_thread *thread = thread_get();
    if (UNLIKELY(!thread)) {
        track_enter();
        void *resized = track_realloc(block, size, caller);
        track_leave();
        return resized;
    }

    struct alloc_request request = {
        .header = {.resized = true, .alignment_log2 = HEADER_ALIGNMENT_LOG2}};
    request.header.site = site_capture(thread, caller, &request.data);
    struct free_request old = {block, TRACK_NO_SIZE, {BY_REALLOC, request.header.site}};
    size_t capacity;
    struct header *header = free_request_check(old, &capacity);
    if (!header) return copy_after_error(block, size, caller);
    if (size > TRACK_SIZE_MAX) return NULL;

    /* A block stays internal or forever, and keeps its tag unless the thread has one. */
    request.header.size = size;
    request.header.state = header->state == BLOCK_LIVE ? scopes_state() : header->state;
    if (request.header.state != BLOCK_INTERNAL) request.header.tag = scopes.tag ?: header->tag;
    header = resize(thread, header, capacity, request);
    if (thread->damaged_count) quarantine_report_damage(thread, old.context);
    return header ? header_bytes(header) : NULL;
}
