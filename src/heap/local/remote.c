/* A sender sets its blocks' bits in the slab's remote_bits, and then adds their number to
 * remote_count. The sender that raises the count from zero also pushes the slab on its owner's
 * inbox. The owner takes the count, and then the bits.
 *
 * So the owner may take bits whose sender has yet to add them to the count. It keeps the difference
 * in `uncounted`, and frees a slab only when that is zero, so no sender ever touches a slab that is
 * gone. A slab is in at most one inbox, because its count stays above zero until the owner has
 * taken it out. */
#include "heap/local/remote.h"

#include "heap/local/slab.h"

static void push_to_inbox(struct span *slab) {
    struct thread_heap *owner = atomic_load_explicit(&slab->owner, memory_order_acquire);
    struct span *first = atomic_load_explicit(&owner->inbox, memory_order_relaxed);
    do slab->next_in_inbox = first;
    while (!atomic_compare_exchange_weak_explicit(&owner->inbox, &first, slab, memory_order_release,
                                                  memory_order_relaxed));
    thread_heap_list(owner);
}

/* Release pairs with the owner's acquire of the word. It orders this thread's last use of a block
 * before the next use. */
static void set_bits(struct span *slab, struct freed_bits freed) {
    atomic_fetch_or_explicit(&slab->remote_bits[freed.word], freed.bits, memory_order_release);
}

/* Release puts the bits before the count. Acquire pairs with the owner's exchange of the count,
 * after which it no longer reads next_in_inbox. */
static void add_count(struct span *slab, size_t count) {
    if (!atomic_fetch_add_explicit(&slab->remote_count, count, memory_order_acq_rel))
        push_to_inbox(slab);
}

void remote_send(void *const *blocks, size_t count) {
    for (void *const *end = blocks + count; blocks < end;) {
        struct span *slab = slab_of_freed(*blocks);
        void *const *first = blocks;
        do set_bits(slab, slab_gather_freed(slab, &blocks, end));
        while (blocks < end && slab_holds(slab, *blocks));
        add_count(slab, blocks - first);
    }
}

void remote_flush_outbox(struct thread_heap *heap, unsigned size_class) {
    struct bin *outbox = &heap->outboxes[size_class];
    size_t count = outbox_count(heap, size_class);
    if (!count) return;
    void **bottom = outbox->top - count;
    /* Emptied first: a child forked in the middle may lose blocks, but never frees one twice. */
    outbox->top = bottom;
    atomic_signal_fence(memory_order_seq_cst);
    remote_send(bottom, count);
}

void remote_flush_outboxes(struct thread_heap *heap) {
    for (unsigned size_class = 0; size_class < OUTBOX_CLASSES; size_class++)
        remote_flush_outbox(heap, size_class);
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
    if (UNLIKELY(slab->uncounted < 0)) misuse_double_free_in(slab->start, slab->block_size);
    slab_add_available(heap, slab, collected);
}

bool remote_collect(struct thread_heap *heap, size_t most_slabs) {
    for (bool taken = false; most_slabs; most_slabs--) {
        /* The inbox is taken once, or busy senders could keep this going for ever. */
        if (!heap->pending && !taken && remote_frees_pending(heap)) {
            heap->pending = atomic_exchange_explicit(&heap->inbox, NULL, memory_order_acquire);
            taken = true;
        }
        struct span *slab = heap->pending;
        if (!slab) return false;
        heap->pending = slab->next_in_inbox;
        if (atomic_load_explicit(&slab->owner, memory_order_relaxed) == heap)
            collect_slab(heap, slab);
        else
            push_to_inbox(slab);
    }
    return heap->pending;
}

void remote_send_or_release(struct thread_heap *heap, unsigned size_class, void *const *blocks,
                            size_t count) {
    size_t own = 0;
    for (size_t i = 0; size_class >= OUTBOX_CLASSES && i < count; i++) {
        if (LOAD_RELAXED(slab_of_freed(blocks[i])->owner) == heap) continue;
        slabs_release(heap, blocks + own, i - own);
        remote_send(blocks + i, 1);
        own = i + 1;
    }
    slabs_release(heap, blocks + own, count - own);
}
