/* Allocating while tracking. */
#include "heap/fast.h"
#include "track/fence.h"
#include "track/fill.h"
#include "track/identity.h"
#include "track/life.h"
#include "track/tag.h"
#include "track/watch.h"

static void number_and_count(struct track_thread *thread, struct order *order) {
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

/* Tells the watchers and the tag of a new block, outside the gate. */
static NOINLINE void announce(const struct header *home) {
    struct block block = header_describe(home, home);
    if (watch_who()) watch_alloc(&block);
    if (block.tag) tag_move(0, 0, block.tag, block.size);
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

    enum block_state state = identity_state();
    struct order order = {.zeroed = zeroed};
    order.header.shape =
        SHAPE(.size = size, .kind = kind, .state = state, .tag = identity_tag(state));
    order.header.serial = SERIAL(.alignment_log2 = __builtin_ctzll(alignment));
    order.header.site = site_capture(thread, caller, &order.notes);
    gate_enter(thread);
    struct header *home = life_begin(thread, order, 0);
    gate_leave(thread);
    if (!home) return NULL;
    char *bytes = header_bytes(home);
    if (watch_who() | home->tag) announce(home);
    return bytes;
}

/* life_begin_at, for a small block that is neither aligned, zeroed, internal nor forever. */
ALWAYS_INLINE void begin_plain(struct track_thread *thread, struct header *home, size_t size,
                               uint64_t shape, uint32_t site, struct stack_notes *notes) {
    uint64_t serial = identity_next_number() + SERIAL(.alignment_log2 = HEADER_ALIGNMENT_LOG2);
    uint64_t origin = (uint64_t)identity_next_ordinal(notes) << 32 | site;
    thread_count(&thread->live_blocks, 1);
    thread_count(&thread->live_bytes, size);
    home->shape = shape;
    home->serial = serial;
    home->origin = origin;
    home->seal = checksum_of(shape, serial, origin, home);
    home->guard = GUARD_WORD;
    fill_units(home + 1, size, SUMAC_FILL_NEW);
    tail_write((char *)(home + 1) + size, site);
}

void *track_alloc_plain(size_t size, enum track_kind kind, const void *caller, uintptr_t pc,
                        uintptr_t sp, uintptr_t fp) {
    struct track_thread *thread = this_thread;
    if (UNLIKELY(size > SMALL_MAX || (scopes.site | scopes.forever | scopes.internal) ||
                 !life_may_be_plain(thread)))
        return NULL;
    uint64_t shape = size + kind * SHAPE(.kind = 1) + scopes.tag * SHAPE(.tag = 1);
    struct stack_notes *notes;
    uint32_t site = site_of_stack(stack_capture_from(&thread->stack, caller, pc, sp, fp), &notes);

    gate_enter(thread);
    struct header *home = heap_alloc_fast(HEADER_SIZE + size + TAIL_SIZE);
    if (LIKELY(home)) begin_plain(thread, home, size, shape, site, notes);
    gate_leave(thread);
    if (UNLIKELY(!home)) return NULL;
    if (UNLIKELY(watch_who() | scopes.tag)) announce(home);
    return home + 1;
}
