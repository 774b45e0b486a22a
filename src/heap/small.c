#include "heap/small.h"

#include "heap/fast.h"
#include "heap/remote.h"
#include "heap/slab.h"
#include "heap/supply.h"

#include <string.h>

/* Bounds the pause of a refill after another thread has freed a whole level. */
enum { SLABS_COLLECTED_AT_ONCE = 64 };

/* How many slabs of a class a thread has before it gets them at their full length. */
enum { STARTER_SLABS = 16 };

enum batch { NO_BATCH, FILL, FLUSH };

static void set_bin_capacity(struct thread_heap *heap, unsigned size_class, size_t capacity) {
    struct bin *bin = &heap->bins[size_class];
    if (capacity != bin_capacity(heap, bin) && bin_resize(heap, bin, capacity))
        heap->classes[size_class].bin_growth =
            (uint8_t)(capacity - size_classes[size_class].bin_capacity);
}

/* How many blocks to move to or from a bin. While the game only builds, or only tears down, that
 * is all that it holds. After a turn it is half, which leaves it as far from full as from empty.
 * A bin that turns twice in one tick is too small for this game. */
static size_t next_batch(struct thread_heap *heap, unsigned size_class, enum batch batch) {
    struct class_state *state = &heap->classes[size_class];
    size_t capacity = bin_capacity(heap, &heap->bins[size_class]);
    if (state->last_batch == batch) return capacity;
    if (state->last_batch != NO_BATCH && state->turn_tick == heap->ticks)
        set_bin_capacity(heap, size_class,
                         min_size(2 * capacity, size_classes[size_class].busy_bin_capacity));
    if (state->last_batch != NO_BATCH) state->turn_tick = heap->ticks;
    state->last_batch = batch;
    return (capacity + 1) / 2;
}

static bool add_slots(struct thread_heap *heap, struct bin *bin) {
    return bin_resize(heap, bin, bin_capacity(heap, bin));
}

static bool add_slab(struct thread_heap *heap, unsigned size_class) {
    const struct size_class *sizes = &size_classes[size_class];
    bool starter = heap->classes[size_class].slab_count < STARTER_SLABS;
    struct span_request request = {starter ? sizes->starter_granules : sizes->slab_granules,
                                   .alignment = GRANULE, .exact = true};
    struct span *span = supply_span(heap, request);
    /* The search may have brought blocks of this class home. A new slab would then stay empty. */
    if (span && heap->classes[size_class].slabs)
        span_free(span);
    else if (span)
        slab_create(heap, span, size_class);
    return heap->classes[size_class].slabs;
}

static bool find_slab(struct thread_heap *heap, unsigned size_class) {
    while (!heap->classes[size_class].slabs && remote_collect(heap, SLABS_COLLECTED_AT_ONCE))
        continue;
    return heap->classes[size_class].slabs || supply_orphan(heap, size_class) ||
           add_slab(heap, size_class);
}

static void fill(struct thread_heap *heap, struct bin *bin, unsigned size_class) {
    size_t wanted = next_batch(heap, size_class, FILL), missing = wanted;
    void **bottom = bin->top;
    while (missing && heap->classes[size_class].slabs)
        missing -= slab_take(heap, heap->classes[size_class].slabs, bottom + missing, missing);
    if (missing) memmove(bottom, bottom + missing, (wanted - missing) * sizeof *bottom);
    bin->top = bottom + wanted - missing;
}

void *small_refill(struct thread_heap *heap, unsigned size_class) {
    struct bin *bin = &heap->bins[size_class];
    os_lock(&heap->lock);
    bool has_slots = bin_has_slots(bin) || add_slots(heap, bin);
    if (has_slots && find_slab(heap, size_class)) fill(heap, bin, size_class);
    os_unlock(&heap->lock);
    return bin_pop(bin);
}

/* Returns the blocks that have waited longest to their slabs. */
static void flush(struct thread_heap *heap, unsigned size_class, size_t most) {
    struct bin *bin = &heap->bins[size_class];
    void **bottom = bin_bottom(heap, bin);
    size_t held = bin->top - bottom, count = min_size(held, most);
    if (!count) return;
    bin->top = bottom; /* a crash handler that allocates must find nothing half moved */
    slabs_give(heap, bottom, count);
    memmove(bottom, bottom + count, (held - count) * sizeof *bottom);
    bin->top = bottom + held - count;
}

void small_flush_all(struct thread_heap *heap) {
    remote_flush_outboxes(heap);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        flush(heap, size_class, SIZE_MAX);
        set_bin_capacity(heap, size_class, size_classes[size_class].bin_capacity);
    }
}

static void make_room(struct thread_heap *heap, struct bin *bin, unsigned size_class) {
    if (!heap_has_bin(heap, bin) && bin_has_slots(bin)) {
        remote_flush_outbox(heap, size_class);
        return;
    }
    os_lock(&heap->lock);
    if (bin_has_slots(bin))
        flush(heap, size_class, next_batch(heap, size_class, FLUSH));
    else
        add_slots(heap, bin);
    os_unlock(&heap->lock);
}

void small_free(struct thread_heap *heap, struct bin *home, void *block) {
    struct bin *bin = heap_has_bin(heap, home) ? home : outbox_for(heap, home);
    if (bin->top[-1] == block) misuse_double_free(block);
    if (bin->top == bin->limit) make_room(heap, bin, class_of_bin(home));
    /* Sending needs no memory, and works for a slab of our own too. */
    if (!bin_push(bin, block)) remote_send(&block, 1);
}
