/* A sender sets its blocks' bits in the slab's remote_bits, and then adds their number to
 * remote_count. The sender that raises the count from 0 also pushes the slab on its owner's inbox.
 * The owner takes the count first, and then the bits.
 *
 * So the owner may take bits that their sender has yet to add to the count. The owner keeps the
 * difference in `uncounted`, and frees a slab only when `uncounted` is 0. Thus no sender ever
 * touches a slab that is gone. A slab is in at most one inbox, because its count stays above 0
 * until the owner has taken it out. */
#include "heap/local/remote.h"

#include "heap/local/lodger.h"
#include "heap/local/slab.h"

void remote_push_to_inbox(struct span *slab) {
    struct thread_heap *owner = atomic_load_explicit(&slab->owner, memory_order_acquire);
    struct span *first = atomic_load_explicit(&owner->inbox, memory_order_relaxed);
    do slab->next_in_inbox = first;
    while (!atomic_compare_exchange_weak_explicit(&owner->inbox, &first, slab, memory_order_release,
                                                  memory_order_relaxed));
}

/* The release pairs with the acquire in collect_slab. It orders this thread's last use of a block
 * before the block's next use. */
static void set_bits(struct span *slab, struct freed_bits freed) {
    atomic_fetch_or_explicit(&slab->remote_bits[freed.word], freed.bits, memory_order_release);
}

/* The release puts the bits before the count. The acquire pairs with the owner's exchange of the
 * count, after which the owner no longer reads next_in_inbox. */
static void add_count(struct span *slab, size_t count) {
    if (!atomic_fetch_add_explicit(&slab->remote_count, count, memory_order_acq_rel))
        remote_push_to_inbox(slab);
}

/* Sends the blocks at the front of a list that lie in this slab, and returns where they end. */
static void *const *send_to(struct span *slab, void *const *blocks, void *const *end) {
    void *const *first = blocks;
    do set_bits(slab, slab_gather_freed(slab, &blocks, end));
    while (blocks < end && slab_holds(slab, *blocks));
    add_count(slab, blocks - first);
    return blocks;
}

void remote_send(void *const *blocks, size_t count) {
    for (void *const *end = blocks + count; blocks < end;)
        blocks = send_to(slab_of_freed(*blocks), blocks, end);
}

void remote_send_or_release(struct thread_heap *heap, void *const *blocks, size_t count) {
    for (void *const *end = blocks + count; blocks < end;) {
        struct span *slab = slab_of_freed(*blocks);
        blocks = LOAD_RELAXED(slab->owner) == heap ? slab_release(heap, slab, blocks, end)
                                                   : send_to(slab, blocks, end);
    }
}

void remote_flush_outbox(struct thread_heap *heap, unsigned size_class) {
    struct bin *outbox = &heap->outboxes[size_class];
    if (!outbox->limit) return;
    void **top = outbox->top, **bottom = outbox->limit - heap->sizes[size_class].outbox;
    /* A thief clears the slots that it takes, so a bottom slot that is not NULL means that nothing
     * was stolen. */
    size_t count = *bottom ? (size_t)(top - bottom) : outbox_count(top);
    outbox->top = bottom;
    remote_send(top - count, count);
}

/* The owner only pushes, and its release of `top` pairs with the acquire here. The owner looks for
 * a double free by comparing a block with the top slot, so each slot is cleared before its block
 * can be handed out again. */
void remote_steal_outboxes(struct thread_heap *heap) {
    for (unsigned size_class = 0; size_class < OUTBOX_CLASSES; size_class++) {
        void **slot = __atomic_load_n(&heap->outboxes[size_class].top, __ATOMIC_ACQUIRE);
        for (void *block; (block = *--slot);) {
            __atomic_store_n(slot, NULL, __ATOMIC_RELAXED);
            remote_send(&block, 1);
        }
    }
}

static void collect_slab(struct thread_heap *heap, struct span *slab) {
    ASSERT(span_use(slab) == SPAN_SLAB, "a slab in an inbox has not been freed");
    uint32_t counted = atomic_exchange_explicit(&slab->remote_count, 0, memory_order_acq_rel);
    size_t collected = 0;
    for (size_t i = 0; i < bitmap_words(slab->capacity); i++) {
        if (!atomic_load_explicit(&slab->remote_bits[i], memory_order_relaxed)) continue;
        uint64_t bits = atomic_exchange_explicit(&slab->remote_bits[i], 0, memory_order_acquire);
        slab_mark_free(slab, i, bits);
        collected += count_ones(bits);
    }
    slab->uncounted += (int32_t)collected - (int32_t)counted;
    if (UNLIKELY(slab->uncounted < 0)) misuse_double_free_in(slab->first_block, slab->block_size);
    slab_add_available(heap, slab, collected);
}

void remote_take_inbox(struct thread_heap *heap) {
    if (!heap->pending && LOAD_RELAXED(heap->inbox))
        heap->pending = atomic_exchange_explicit(&heap->inbox, NULL, memory_order_acquire);
}

void remote_collect_pending(struct thread_heap *heap, size_t most_slabs) {
    for (struct span *slab; most_slabs && (slab = heap->pending); most_slabs--) {
        heap->pending = slab->next_in_inbox;
        if (UNLIKELY(span_use(slab) == SPAN_CACHED))
            lodger_free_large(heap, slab);
        else if (atomic_load_explicit(&slab->owner, memory_order_relaxed) == heap)
            collect_slab(heap, slab);
        else
            remote_push_to_inbox(slab);
    }
}

bool remote_collect(struct thread_heap *heap, size_t most_slabs) {
    remote_collect_pending(heap, most_slabs);
    if (heap->pending) return true;
    remote_take_inbox(heap);
    remote_collect_pending(heap, most_slabs);
    return heap->pending;
}
