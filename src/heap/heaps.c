#include "heap/heaps.h"

#include "heap/housekeeping.h"
#include "heap/inspect.h"
#include "heap/local/bins.h"
#include "heap/local/lodger.h"
#include "heap/local/slab.h"

/* This makes sure that the thread has a lodger in the heap. heap_is_set finds the host through that
 * lodger. */
void heap_note_set(struct heap *heap) {
    if (heap != &default_heap) thread_heap_in(heap, PARTITION_PLAIN);
    struct thread_heap *host = heap_thread.own[PARTITION_PLAIN];
    if (host != &no_heap) STORE_RELAXED(host->set_heap, heap);
}

bool heap_is_set(struct heap *heap) {
    EACH_LODGER (lodger, heap) {
        if (LOAD_RELAXED(lodger->host->set_heap) != heap) continue;
        thread_heap_check_owner(lodger->host);
        if (LOAD_RELAXED(lodger->host->set_heap) == heap) return true;
    }
    return false;
}

bool heap_has_spans(struct heap *heap, unsigned partitions) {
    bool has_any = false;
    EACH_LODGER (lodger, heap) {
        if (has_any || !(partitions >> lodger->partition & 1)) continue;
        if (!thread_heap_try_lock(lodger, true)) return true;
        has_any = lodger_any_span(lodger);
        os_unlock(&lodger->lock);
    }
    return has_any;
}

static void hand_over_span(struct thread_heap *lodger, struct span *span) {
    enum partition partition = lodger->partition;
    struct thread_heap *heir = thread_heap_get(partition) ?: abandoned_pools[partition];
    if (span_use(span) == SPAN_SLAB) return slab_transfer(lodger, heir, span);
    lodger_remove_large(lodger, span);
    ADD_RELAXED(heir->colour_bytes, span_colour(span));
}

void heap_hand_over(struct heap *heap, unsigned partitions) {
    heap_flush_lodgers(heap, partitions);
    EACH_LODGER (lodger, heap) {
        if (!(partitions >> lodger->partition & 1)) continue;
        for (struct span *span; (span = lodger_any_span(lodger));) hand_over_span(lodger, span);
    }
}

static void free_spans(struct thread_heap *lodger) {
    lodger->pending = NULL;
    STORE_RELAXED(lodger->inbox, NULL);
    for (struct span *span; (span = lodger_any_span(lodger));)
        (span_use(span) == SPAN_SLAB ? slab_free : lodger_free_large)(lodger, span);
}

static bool with_each_lodger(struct heap *heap, void (*work)(struct thread_heap *lodger)) {
    EACH_LODGER (lodger, heap) {
        if (!thread_heap_try_lock(lodger, true)) return false;
        work(lodger);
        os_unlock(&lodger->lock);
    }
    return true;
}

/* Destroyed heaps that still have spans. Sequentially consistent. */
static struct heap *_Atomic unfinished;

/* Frees the heap's spans and its number, or else adds it to `unfinished`. A pass may send the
 * blocks in one lodger's bins to another lodger's slabs, so no slab is freed until every bin is
 * empty. */
static void finish(struct heap *heap) {
    if (with_each_lodger(heap, bins_forget_all) && with_each_lodger(heap, free_spans)) {
        ASSERT(!LOAD_RELAXED(heap->in_spans), "a heap counts its spans");
        return heap_free_number(heap->number);
    }
    heap->next_unfinished = unfinished;
    while (!atomic_compare_exchange_weak(&unfinished, &heap->next_unfinished, heap)) continue;
}

void heap_finish_destroying(void) {
    struct heap *next = LOAD_RELAXED(unfinished) ? atomic_exchange(&unfinished, NULL) : NULL;
    for (struct heap *heap; (heap = next);) {
        next = heap->next_unfinished;
        finish(heap);
    }
}

void heap_destroy(struct heap *heap) {
    heap_finish_destroying();
    STORE_RELAXED(heap->handle, NO_HANDLE);
    finish(heap);
    struct thread_heap *own = heap_thread.own[PARTITION_PLAIN];
    housekeeping_note_release(own == &no_heap ? NULL : own, SPANS_PER_STEP);
}
