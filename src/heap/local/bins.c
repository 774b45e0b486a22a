/* A bin starts small, since most threads use few blocks of a class, and reaches its usual capacity
 * after a batch or two. It grows beyond that only within the budget for caches: to the streaming
 * capacity if blocks keep flowing one way, and as far as the largest if it has to fetch back blocks
 * that it has just flushed. It shrinks again once in each purge_delay. */
#include "heap/local/bins.h"

#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/steal.h"

#include <string.h>

#define MOST_BUDGET (12 * MB) /* for one thread's bins */

/* A refused request counts as this much growth, so that the thread soon looks for idle ones. */
#define REFUSAL_GROWTH (4 * KB)

enum { STREAMING_STREAK = 4 };

/* A batch takes as long as four blocks do to be made and freed on the fast paths, and one more for
 * every eight in the bin. A bin whose batches take less than one part in so many does not grow. */
enum { BATCH_COST = 4, BLOCKS_PER_COST = 8, TOLERATED_SHARE = 64 };

/* Each array of slots has a NULL before it. */
static void **new_slots(struct thread_heap *heap, size_t count) {
    void **slots = arena_metadata(heap->arena, (count + 1) * sizeof *slots);
    return slots ? slots + 1 : NULL;
}

static void move_blocks(struct thread_heap *heap, unsigned size_class, void **slots) {
    struct bin *bin = &heap->bins[size_class];
    void **bottom = bin_bottom(heap, size_class);
    size_t count = bin->top - bottom;
    memmove(slots, bottom, count * sizeof *slots);
    bin->top = slots + count;
    heap->classes[size_class].slots = slots;
    heap->classes[size_class].stolen = 0;
}

void bin_restore(struct thread_heap *heap, unsigned size_class) {
    struct class_state *state = &heap->classes[size_class];
    if (UNLIKELY(state->marked_block)) steal_cancel(state);
    if (UNLIKELY(state->stolen)) move_blocks(heap, size_class, state->slots);
    if (state->slots) heap->bins[size_class].limit = state->slots + state->capacity;
}

static size_t wanted_capacity(const struct class_state *state, const struct size_class *sizes,
                              enum batch_kind batch, uint32_t frees_since_last) {
    size_t capacity = state->capacity, burst = capacity + state->flushed;
    if (capacity < sizes->usual_bin)
        return capacity ? min_size(4 * capacity, sizes->usual_bin) : sizes->first_bin;
    if (frees_since_last > (BATCH_COST + capacity / BLOCKS_PER_COST) * TOLERATED_SHARE)
        return capacity;
    if (batch == BATCH_FILL && state->flushed && burst <= sizes->largest_bin)
        return min_size(max_size(2 * capacity, burst), sizes->largest_bin);
    if (state->streak >= STREAMING_STREAK && capacity < sizes->streaming_bin)
        return min_size(2 * capacity, sizes->streaming_bin);
    return capacity;
}

static bool can_afford(struct thread_heap *heap, size_t bytes) {
    if (!bytes) return true;
    if (heap->bin_budget + bytes > MOST_BUDGET) return false;
    if (!cache_budget_take(bytes)) {
        heap->growth += REFUSAL_GROWTH;
        return false;
    }
    heap->bin_budget += bytes;
    thread_heap_list(heap);
    return true;
}

/* Drops the lock while it gets more slots. The old ones are left, and are at most as many. */
static NOINLINE void grow(struct thread_heap *heap, unsigned size_class, size_t capacity) {
    struct class_state *state = &heap->classes[size_class];
    const struct size_class *sizes = &heap->sizes[size_class];
    if (capacity > state->slot_count) {
        size_t count = max_size(capacity, min_size(2 * state->slot_count, sizes->largest_bin));
        os_unlock(&heap->lock);
        void **slots = new_slots(heap, count);
        os_lock(&heap->lock);
        bin_restore(heap, size_class);
        if (!slots) return;
        move_blocks(heap, size_class, slots);
        state->slot_count = (uint16_t)count;
    }
    size_t paid_for = max_size(state->capacity, sizes->usual_bin);
    if (can_afford(heap, (capacity - min_size(capacity, paid_for)) * sizes->size))
        state->capacity = (uint16_t)capacity;
    bin_restore(heap, size_class);
}

static bool needs_batch(const struct thread_heap *heap, unsigned size_class,
                        enum batch_kind batch) {
    const struct bin *bin = &heap->bins[size_class];
    return batch == BATCH_FILL ? !bin->top[-1] : bin->top >= bin->limit;
}

/* When the direction reverses a batch is halved, which leaves room both ways. */
size_t bin_lock_for_batch(struct thread_heap *heap, unsigned size_class, enum batch_kind batch) {
    struct class_state *state = &heap->classes[size_class];
    const struct size_class *sizes = &heap->sizes[size_class];
    os_lock(&heap->lock);
    bin_restore(heap, size_class);
    if (UNLIKELY(!needs_batch(heap, size_class, batch))) return 0;

    bool reverses = state->last_batch != batch;
    state->streak = reverses ? 0 : (uint8_t)min_size(state->streak + 1, STREAMING_STREAK);
    state->last_batch = batch;
    size_t capacity =
        wanted_capacity(state, sizes, batch, thread_heap_frees(heap) - state->batch_at);
    state->batch_at = thread_heap_frees(heap);
    if (capacity != state->capacity) grow(heap, size_class, capacity);
    if (batch == BATCH_FILL) state->flushed = 0;
    if (!needs_batch(heap, size_class, batch)) return 0;
    size_t count = min_size(state->capacity, sizes->streaming_bin);
    return reverses ? (count + 1) / 2 : count;
}

/* Returns the blocks that have waited longest to their slabs. */
static void flush(struct thread_heap *heap, unsigned size_class, size_t most) {
    struct bin *bin = &heap->bins[size_class];
    struct class_state *state = &heap->classes[size_class];
    void **bottom = bin_bottom(heap, size_class);
    size_t held = bin->top - bottom, count = min_size(held, most);
    if (!count) return;
    bin->top = bottom; /* a crash handler that allocates must find nothing half moved */
    remote_send_or_release(heap, size_class, bottom, count);
    memmove(bottom, bottom + count, (held - count) * sizeof *bottom);
    bin->top = bottom + held - count;
    state->flushed = (uint16_t)min_size(state->flushed + count, UINT16_MAX);
}

void bins_flush_all(struct thread_heap *heap) {
    remote_flush_outboxes(heap);
    bins_give_back_budget(heap);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        if (!heap->classes[size_class].slots) continue;
        bin_restore(heap, size_class);
        flush(heap, size_class, SIZE_MAX);
        heap->classes[size_class].flushed = 0;
    }
}

static void make_room_in_bin(struct thread_heap *heap, unsigned size_class) {
    struct bin *bin = &heap->bins[size_class];
    size_t count = bin_lock_for_batch(heap, size_class, BATCH_FLUSH);
    /* A bin that was shrunk by another thread may be more than full. */
    if (count) flush(heap, size_class, count + (bin->top - bin->limit));
    os_unlock(&heap->lock);
}

static void make_room_in_outbox(struct thread_heap *heap, unsigned size_class) {
    size_t capacity = heap->sizes[size_class].outbox;
    if (outbox_count(heap, size_class)) {
        remote_flush_outbox(heap, size_class);
        return;
    }
    void **slots = new_slots(heap, capacity);
    if (!slots) return;
    os_lock(&heap->lock); /* so that a fork never copies half of it */
    heap->outboxes[size_class] = (struct bin){slots, slots + capacity};
    os_unlock(&heap->lock);
}

void bins_free(struct thread_heap *heap, const struct span *slab, void *block) {
    unsigned size_class = slab->size_class;
    bool own = size_class >= OUTBOX_CLASSES || LOAD_RELAXED(slab->owner) == heap;
    struct bin *bin = own ? &heap->bins[size_class] : &heap->outboxes[size_class];
    if (__atomic_load_n(&bin->top[-1], __ATOMIC_RELAXED) == block) misuse_double_free(block);
    if (bin_push(bin, block)) return;
    (own ? make_room_in_bin : make_room_in_outbox)(heap, size_class);
    /* The bin may have no slots. A remote free needs no memory, and works for our own slabs too. */
    if (!bin_push(bin, block)) remote_send(&block, 1);
}
