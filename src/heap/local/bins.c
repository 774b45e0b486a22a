/* A bin starts with room for a few blocks, since most threads use few blocks of a class. Its
 * capacity doubles at each batch until it reaches the class's usual_bin. It grows beyond that only
 * if it often has to fetch back blocks that it has just flushed, and only within the budget for
 * caches. That keeps bursts on the fast path. Once in each purge_delay, the bin returns to its
 * usual capacity. */
#include "heap/local/bins.h"

#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/steal.h"

#include <string.h>

/* The most blocks in a bin. A longer burst would not stay in the processor's cache anyway. */
enum { LARGEST_BIN = 4096 };

/* Batches come "often" if the thread has freed at most capacity + OFTEN_FREES blocks since the last
 * batch. Rarer batches take little of the thread's time, and a larger bin would only hold more
 * memory. */
enum { OFTEN_FREES = 512 };

/* See shares_its_blocks. LONGEST_LEAD caps `sharing_lead`, and so sets how many frees it takes to
 * change the verdict. */
enum { SHARED_SHARE = 4, LONGEST_LEAD = 4096 };

static void **new_slots(struct thread_heap *heap, size_t count) {
    void **slots = arena_metadata(heap->arena, (BIN_FLOOR + count) * sizeof *slots);
    return slots ? slots + BIN_FLOOR : NULL;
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
    struct bin *bin = &heap->bins[size_class];
    if (UNLIKELY(!state->slots)) return;
    if (UNLIKELY(state->marked_block)) steal_cancel(state);
    /* A fork or a signal has caught a pop that fails. */
    void **bottom = bin_bottom(heap, size_class);
    if (UNLIKELY(bin->top < bottom)) {
        bin->top = bottom;
        bottom[-1] = NULL;
    }
    if (UNLIKELY(state->stolen)) move_blocks(heap, size_class, state->slots);
    bin->limit = state->slots + state->capacity;
}

static size_t wanted_capacity(const struct class_state *state, const struct size_class *sizes,
                              bool fills, uint32_t frees) {
    size_t capacity = state->capacity, burst = capacity + state->flushed;
    if (capacity < sizes->usual_bin) return min_size(2 * capacity + 2, sizes->usual_bin);
    bool is_often = frees - state->batch_at <= capacity + OFTEN_FREES;
    if (!fills || !state->flushed || !is_often || burst > LARGEST_BIN) return capacity;
    return min_size(max_size(2 * capacity, burst), LARGEST_BIN);
}

/* Metadata is never freed, so the old slots are abandoned. Since the slots at least double each
 * time, the abandoned ones are about as many as the new ones at most. */
static NOINLINE void grow(struct thread_heap *heap, unsigned size_class, size_t capacity) {
    struct class_state *state = &heap->classes[size_class];
    const struct size_class *sizes = &heap->sizes[size_class];
    if (capacity > state->slot_count) {
        size_t count = max_size(capacity, min_size(2 * state->slot_count, LARGEST_BIN));
        void **slots = new_slots(heap, count);
        if (!slots) return;
        move_blocks(heap, size_class, slots);
        state->slot_count = (uint16_t)count;
    }
    size_t paid_for = max_size(state->capacity, sizes->usual_bin);
    size_t cost = (capacity - min_size(capacity, paid_for)) * sizes->size;
    if (!cost || cache_budget_take(cost)) {
        heap->bin_budget += cost;
        state->capacity = (uint16_t)capacity;
    }
    bin_restore(heap, size_class);
}

static bool needs_batch(const struct bin *bin, bool fills) {
    return fills ? !bin->top[-1] : bin->top >= bin->limit;
}

/* Returns how many blocks to move into or out of a bin now. A batch is halved when the direction
 * reverses, which leaves room both ways. A fill is at most the usual capacity. */
static size_t plan_batch(struct thread_heap *heap, unsigned size_class, bool fills) {
    struct class_state *state = &heap->classes[size_class];
    const struct size_class *sizes = &heap->sizes[size_class];
    bin_restore(heap, size_class);
    if (UNLIKELY(!needs_batch(&heap->bins[size_class], fills))) return 0;

    bool reverses = fills == (state->flushed > 0);
    size_t capacity = wanted_capacity(state, sizes, fills, thread_heap_frees(heap));
    state->batch_at = thread_heap_frees(heap);
    if (capacity != state->capacity) grow(heap, size_class, capacity);
    if (fills) state->flushed = 0;
    if (!needs_batch(&heap->bins[size_class], fills)) return 0;
    size_t count = reverses ? (state->capacity + 1U) / 2 : state->capacity;
    return fills ? min_size(count, sizes->usual_bin) : count;
}

size_t bin_plan_fill(struct thread_heap *heap, unsigned size_class) {
    return plan_batch(heap, size_class, true);
}

/* Returns the blocks that have waited longest to their slabs. */
static void flush(struct thread_heap *heap, unsigned size_class, size_t most) {
    struct bin *bin = &heap->bins[size_class];
    struct class_state *state = &heap->classes[size_class];
    void **bottom = bin_bottom(heap, size_class);
    size_t held = bin->top - bottom, count = min_size(held, most);
    if (!count) return;
    bin->top = bottom; /* a crash handler that allocates must find nothing half moved */
    remote_send_or_release(heap, bottom, count);
    memmove(bottom, bottom + count, (held - count) * sizeof *bottom);
    bin->top = bottom + held - count;
    state->flushed = (uint16_t)min_size(state->flushed + count, UINT16_MAX);
}

void bins_flush_all(struct thread_heap *heap) {
    for (unsigned size_class = 0; size_class < OUTBOX_CLASSES; size_class++)
        remote_flush_outbox(heap, size_class);
    bins_give_back_budget(heap);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        if (!heap->classes[size_class].slots) continue;
        bin_restore(heap, size_class);
        flush(heap, size_class, SIZE_MAX);
        heap->classes[size_class].flushed = 0;
    }
}

void bins_forget_all(struct thread_heap *heap) {
    for (unsigned size_class = 0; size_class < OUTBOX_CLASSES; size_class++) {
        struct bin *outbox = &heap->outboxes[size_class];
        if (outbox->limit) outbox->top = outbox->limit - heap->sizes[size_class].outbox;
    }
    bins_give_back_budget(heap);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        struct class_state *state = &heap->classes[size_class];
        if (!state->slots) continue;
        state->marked_block = NULL;
        state->stolen = state->flushed = 0;
        heap->bins[size_class] = (struct bin){state->slots, state->slots + state->capacity};
    }
}

static void make_room_in_bin(struct thread_heap *heap, unsigned size_class) {
    struct bin *bin = &heap->bins[size_class];
    size_t count = plan_batch(heap, size_class, false);
    /* A bin that was shrunk by another thread may be more than full. */
    if (count) flush(heap, size_class, count + (bin->top - bin->limit));
}

/* Whether at least 1 in SHARED_SHARE of the thread's recent frees was of another thread's block.
 * Such a thread shares its blocks anyway, so it reuses the blocks that it frees, which saves atomic
 * operations and memory. For any other thread, reusing them would bring false sharing. `sent`
 * blocks have just filled an outbox. */
static bool shares_its_blocks(struct thread_heap *heap, size_t sent) {
    uint32_t frees = thread_heap_frees(heap);
    size_t lead = heap->sharing_lead + sent * SHARED_SHARE;
    lead -= min_size(lead, frees - heap->frees_at_outbox);
    heap->sharing_lead = (uint32_t)min_size(lead, LONGEST_LEAD);
    heap->frees_at_outbox = frees;
    return lead > LONGEST_LEAD / 2;
}

static void keep_what_fits(struct bin *outbox, struct bin *bin) {
    while (outbox->top[-1] && bin_push(bin, outbox->top[-1])) outbox->top--;
}

/* An outbox has no slots until it is first used. */
static void make_room_in_outbox(struct thread_heap *heap, unsigned size_class) {
    struct bin *outbox = &heap->outboxes[size_class];
    size_t capacity = heap->sizes[size_class].outbox;
    void **slots = outbox->limit ? NULL : new_slots(heap, capacity);
    if (slots) {
        *outbox = (struct bin){slots, slots + capacity};
    } else {
        if (shares_its_blocks(heap, capacity)) keep_what_fits(outbox, &heap->bins[size_class]);
        remote_flush_outbox(heap, size_class);
    }
}

void bins_free(struct thread_heap *heap, const struct span *slab, void *block) {
    unsigned size_class = slab->size_class;
    bool own = size_class >= OUTBOX_CLASSES || LOAD_RELAXED(slab->owner) == heap;
    struct bin *bin = own ? &heap->bins[size_class] : &heap->outboxes[size_class];
    if (__atomic_load_n(&bin->top[-1], __ATOMIC_RELAXED) == block) misuse_double_free(block);
    if (bin_push(bin, block)) return;
    if (LIKELY(thread_heap_lock_own(heap))) {
        (own ? make_room_in_bin : make_room_in_outbox)(heap, size_class);
        os_unlock(&heap->lock);
    }
    /* A remote free needs neither the lock nor slots, and works for the thread's own slabs too. */
    if (!bin_push(bin, block)) remote_send(&block, 1);
}
