#include "heap/small.h"

#include "heap/fast.h"
#include "heap/remote.h"
#include "heap/slab.h"
#include "heap/supply.h"

#include <string.h>

/* Bounds the pause of a refill after another thread has freed a whole level. */
enum { SLABS_COLLECTED_AT_ONCE = 64 };

/* Half a bin, so that it is then as far from full as from empty. */
static size_t batch_of(unsigned size_class) {
    return (size_classes[size_class].bin_capacity + 1) / 2;
}

static bool find_slab(struct thread_heap *heap, unsigned size_class) {
    while (!heap->slabs[size_class] && remote_collect(heap, SLABS_COLLECTED_AT_ONCE)) continue;
    if (heap->slabs[size_class] || supply_orphan(heap, size_class)) return true;
    struct span *span = supply_span(
        heap, (struct span_request){size_classes[size_class].slab_granules, .alignment = GRANULE});
    if (span) slab_create(heap, span, size_class);
    return span;
}

static void fill(struct thread_heap *heap, struct bin *bin, unsigned size_class) {
    size_t wanted = batch_of(size_class), missing = wanted;
    void **bottom = bin->top;
    while (missing && heap->slabs[size_class])
        missing -= slab_take(heap, heap->slabs[size_class], bottom + missing, missing);
    if (missing) memmove(bottom, bottom + missing, (wanted - missing) * sizeof *bottom);
    bin->top = bottom + wanted - missing;
}

void *small_refill(struct thread_heap *heap, unsigned size_class) {
    struct bin *bin = &heap->bins[size_class];
    os_lock(&heap->lock);
    bool has_slots = bin_has_slots(bin) || bin_add_slots(bin, size_class);
    if (has_slots && find_slab(heap, size_class)) fill(heap, bin, size_class);
    os_unlock(&heap->lock);
    return bin_pop(bin);
}

/* Returns the blocks that have waited longest to their slabs. */
static void flush(struct thread_heap *heap, unsigned size_class, size_t most) {
    struct bin *bin = &heap->bins[size_class];
    void **bottom = bin_bottom(bin, size_class);
    size_t held = bin->top - bottom, count = min_size(held, most);
    if (!count) return;
    bin->top = bottom; /* a crash handler that allocates must find nothing half moved */
    slabs_give(heap, bottom, count);
    memmove(bottom, bottom + count, (held - count) * sizeof *bottom);
    bin->top = bottom + held - count;
}

void small_flush_all(struct thread_heap *heap) {
    remote_flush_outboxes(heap);
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
        flush(heap, size_class, SIZE_MAX);
}

static void make_room(struct thread_heap *heap, struct bin *bin, unsigned size_class) {
    if (bin_has_slots(bin) && bin == &heap->outboxes[size_class]) {
        remote_flush_outbox(heap, size_class);
        return;
    }
    os_lock(&heap->lock);
    if (bin_has_slots(bin))
        flush(heap, size_class, batch_of(size_class));
    else
        bin_add_slots(bin, size_class);
    os_unlock(&heap->lock);
}

void small_free(struct thread_heap *heap, struct bin *home, void *block) {
    struct bin *bin = bin_for_free(heap, home);
    if (bin->top == bin->limit) make_room(heap, bin, class_of_bin(home));
    if (bin->top != bin->limit)
        bin_push(bin, block);
    else
        remote_send(&block, 1); /* needs no memory, and works for a slab of our own too */
}
