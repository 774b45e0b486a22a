/* Allocating while tracking. */
#include "heap/fast.h"
#include "track/fence.h"
#include "track/fill.h"
#include "track/identity.h"
#include "track/life.h"
#include "track/tag.h"
#include "track/watch.h"

ALWAYS_INLINE void number_and_count(struct track_thread *thread, struct order *order) {
    order->header.number = identity_next_number();
    order->header.ordinal = identity_next_ordinal(order->notes);
    thread_count(&thread->live_blocks, 1);
    thread_count(&thread->live_bytes, order->header.size);
}

void life_begin_at(struct track_thread *thread, struct header *home, struct order order,
                   size_t unfilled) {
    if (order.header.state == BLOCK_INTERNAL)
        blocks_count_internal(heap_block_size(home), true);
    else
        number_and_count(thread, &order);
    header_seal(&order.header, home);
    *home = order.header;

    char *bytes = header_bytes(home);
    if (unfilled < home->size) fill_range(bytes + unfilled, home->size - unfilled, SUMAC_FILL_NEW);
    if (header_is_ordinary(home))
        tail_write(bytes + home->size, home->site);
    else
        header_write_guards(home);
}

struct header *life_begin(struct track_thread *thread, struct order order, size_t unfilled) {
    struct header *header = &order.header, *home = NULL;
    size_t size = header->size;
    if (fences_in_use && header->state != BLOCK_INTERNAL && fence_is_wanted(size, header->site))
        home = fence_alloc(header);
    bool is_zero = false;
    if (!home) {
        size_t total = header_offset(header) + size + TAIL_SIZE;
        if (total < size) return NULL;
        is_zero = order.zeroed && header_is_ordinary(header);
        home = is_zero ? heap_alloc_zeroed(total)
                       : heap_alloc_aligned(total, (size_t)1 << header->alignment_log2);
    }
    if (!home) return NULL;
    life_begin_at(thread, home, order, order.zeroed ? size : unfilled);
    if (order.zeroed && !is_zero) memset(header_bytes(home), 0, size);
    return home;
}

static NOINLINE void *alloc_unusual(struct track_thread *thread, struct order order,
                                    size_t alignment) {
    order.header.alignment_log2 = __builtin_ctzll(alignment);
    order.header.state = identity_state();
    order.header.tag = identity_tag(order.header.state);
    gate_enter(thread);
    struct header *home = life_begin(thread, order, 0);
    gate_leave(thread);
    if (!home) return NULL;

    struct block block = header_describe(home, home);
    if (watch_who()) watch_alloc(&block);
    if (block.tag) tag_move(0, 0, block.tag, block.size);
    return (void *)(uintptr_t)block.address;
}

/* life_begin, for a block that no option, scope or watcher has anything to say about. */
ALWAYS_INLINE void *alloc_ordinary(struct track_thread *thread, struct order order) {
    size_t size = order.header.size, total = HEADER_SIZE + size + TAIL_SIZE;
    gate_enter(thread);
    struct header *home = order.zeroed ? heap_alloc_zeroed(total) : heap_alloc_fast(total);
    if (LIKELY(home)) {
        number_and_count(thread, &order);
        header_seal(&order.header, home);
        *home = order.header;
        if (!order.zeroed) fill_units(home + 1, size, SUMAC_FILL_NEW);
        tail_write((char *)(home + 1) + size, order.header.site);
    }
    gate_leave(thread);
    return LIKELY(home) ? home + 1 : NULL;
}

void *track_alloc(size_t size, size_t alignment, bool zeroed, enum track_kind kind,
                  const void *caller) {
    struct track_thread *thread = thread_get();
    if (UNLIKELY(size > TRACK_SIZE_MAX || alignment > TRACK_SIZE_MAX)) return NULL;
    if (UNLIKELY(!thread)) {
        track_enter();
        void *block = track_alloc(size, alignment, zeroed, kind, caller);
        track_leave();
        return block;
    }

    struct order order = {.zeroed = zeroed};
    order.header = (struct header){.size = size, .kind = kind};
    order.header.alignment_log2 = HEADER_ALIGNMENT_LOG2;
    order.header.site = site_capture(thread, caller, &order.notes);
    bool unusual = scopes.tag | scopes.forever | scopes.internal | watch_who() | fences_in_use;
    if (UNLIKELY(unusual || alignment != HEAP_ALIGNMENT))
        return alloc_unusual(thread, order, alignment);
    return alloc_ordinary(thread, order);
}
