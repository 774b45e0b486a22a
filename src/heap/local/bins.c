#include "heap/local/bins.h"

#include "heap/backend/metadata.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"

#include <string.h>

/* The heap's lock is held, so that a fork never copies half a bin. */
static bool bin_resize(struct thread_heap *heap, struct bin *bin, size_t capacity) {
    void **slots = metadata_alloc((capacity + 1) * sizeof *slots);
    if (!slots) return false;
    void **bottom = bin_bottom(heap, bin);
    size_t count = bin_count(heap, bin);
    ASSERT(count <= capacity, "a resized bin has room for its blocks");
    memcpy(slots, bottom - 1, (count + 1) * sizeof *slots);
    if (bin_has_slots(bin))
        metadata_free(bottom - 1, (bin_capacity(heap, bin) + 1) * sizeof *slots);
    *bin = (struct bin){.top = slots + 1 + count, .limit = slots + 1 + capacity};
    return true;
}

bool bin_add_slots(struct thread_heap *heap, struct bin *bin) {
    return bin_resize(heap, bin, bin_capacity(heap, bin));
}

static void set_bin_capacity(struct thread_heap *heap, unsigned size_class, size_t capacity) {
    struct bin *bin = &heap->bins[size_class];
    if (capacity != bin_capacity(heap, bin) && bin_resize(heap, bin, capacity))
        heap->classes[size_class].bin_growth =
            (uint8_t)(capacity - size_classes[size_class].bin_capacity);
}

/* While the game only allocates, or only frees, a batch is the bin's whole capacity. When the
 * direction reverses it is half, which leaves room both ways. A bin that reverses twice in one tick
 * is too small for this game, and doubles. */
size_t bin_next_batch(struct thread_heap *heap, unsigned size_class, enum batch_kind batch) {
    struct class_state *state = &heap->classes[size_class];
    size_t capacity = bin_capacity(heap, &heap->bins[size_class]);
    if (state->last_batch == batch) return capacity;
    if (state->last_batch != BATCH_NONE && state->reversal_tick == heap->ticks)
        set_bin_capacity(heap, size_class,
                         min_size(2 * capacity, size_classes[size_class].max_bin_capacity));
    if (state->last_batch != BATCH_NONE) state->reversal_tick = heap->ticks;
    state->last_batch = batch;
    return (capacity + 1) / 2;
}

/* Returns the blocks that have waited longest to their slabs. */
static void flush(struct thread_heap *heap, unsigned size_class, size_t most) {
    struct bin *bin = &heap->bins[size_class];
    void **bottom = bin_bottom(heap, bin);
    size_t held = bin->top - bottom, count = min_size(held, most);
    if (!count) return;
    bin->top = bottom; /* a crash handler that allocates must find nothing half moved */
    slabs_release(heap, bottom, count);
    memmove(bottom, bottom + count, (held - count) * sizeof *bottom);
    bin->top = bottom + held - count;
}

void bins_flush_all(struct thread_heap *heap) {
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
        flush(heap, size_class, bin_next_batch(heap, size_class, BATCH_FLUSH));
    else
        bin_add_slots(heap, bin);
    os_unlock(&heap->lock);
}

void bins_free(struct thread_heap *heap, struct bin *owner_bin, void *block) {
    struct bin *bin = heap_has_bin(heap, owner_bin) ? owner_bin : outbox_for(heap, owner_bin);
    if (bin->top[-1] == block) misuse_double_free(block);
    if (bin->top == bin->limit) make_room(heap, bin, class_of_bin(owner_bin));
    /* The bin may have no slots. A remote free needs no memory, and works for our own slabs too. */
    if (!bin_push(bin, block)) remote_send(&block, 1);
}
