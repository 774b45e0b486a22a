/* Resizing while tracking. It counts as a free and a new allocation, even if the block stays put.
 */
#include "heap/heap.h"
#include "track/fence.h"
#include "track/identity.h"
#include "track/life.h"
#include "track/quarantine.h"
#include "track/tag.h"
#include "track/watch.h"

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
                                      size_t capacity, struct order order) {
    size_t size = order.header.size;
    if (!header_is_ordinary(header) || quarantine_pinned_up_to ||
        (fences_in_use && fence_is_wanted(size, order.header.site)))
        return NULL;
    struct header old = *header;
    /* A watcher must hear of the free before another thread can be given the old address. */
    struct header *home = heap_resize(header, HEADER_SIZE + size + TAIL_SIZE, !watch_frees());
    if (!home) return NULL;
    life_uncount(thread, &old, capacity);
    life_begin_at(thread, home, order, old.size);
    return home;
}

/* Programs count on shrinking never failing, so a block for which there is no room stays put. */
static struct header *shrink_in_full_heap(struct track_thread *thread, struct header *header,
                                          size_t capacity, struct order order) {
    if (header->fenced || order.header.size > header->size) return NULL;
    order.header.alignment_log2 = header->alignment_log2;
    life_uncount(thread, header, capacity);
    life_begin_at(thread, header, order, order.header.size);
    return header;
}

/* One passage of the gate covers both blocks, so that no dump has both or neither. */
static struct header *resize(struct track_thread *thread, struct header *header, size_t capacity,
                             struct order order) {
    struct block old = header_describe(header, header);
    uint32_t site = order.header.site;
    gate_enter(thread);
    struct header *home = resize_in_place(thread, header, capacity, order);
    bool copied = !home && (home = life_begin(thread, order, old.size));
    if (copied) memcpy(header_bytes(home), header_bytes(header), min_size(old.size, home->size));
    if (!home) home = shrink_in_full_heap(thread, header, capacity, order);
    if (home && watch_frees()) {
        gate_leave(thread);
        watch_free(&old, site);
        gate_enter(thread);
    }
    if (copied) life_end(thread, header, capacity, site);
    gate_leave(thread);
    if (!home) return NULL;

    struct block block = header_describe(home, home);
    if (watch_who()) watch_alloc(&block);
    if (old.tag || block.tag) tag_move(old.tag, old.size, block.tag, block.size);
    return home;
}

/* Under on_error=log, a game that resizes a freed or damaged block gets a copy of what is left. */
static void *rescue(void *pointer, size_t size, const void *caller) {
    struct heap_block block;
    if (heap_locate(pointer, &block) != HEAP_BLOCK) return NULL;
    const struct header *header = header_of(pointer);
    if (header ? header->fenced : pointer != block.start + HEADER_SIZE) return NULL;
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

    struct order order = {.header = {.resized = true, .alignment_log2 = HEADER_ALIGNMENT_LOG2}};
    order.header.site = site_capture(thread, caller, &order.notes);
    struct claim claim = {block, TRACK_NO_SIZE, {BY_REALLOC, order.header.site}};
    size_t capacity;
    struct header *header = life_accept(claim, &capacity);
    if (!header) return rescue(block, size, caller);
    if (size > TRACK_SIZE_MAX) return NULL;

    /* A block stays internal or forever, and keeps its tag unless the thread has one. */
    order.header.size = size;
    order.header.state = header->state == BLOCK_LIVE ? identity_state() : header->state;
    if (order.header.state != BLOCK_INTERNAL) order.header.tag = scopes.tag ?: header->tag;
    header = resize(thread, header, capacity, order);
    if (thread->damaged_count) quarantine_report_damage(thread, claim.notice);
    return header ? header_bytes(header) : NULL;
}
