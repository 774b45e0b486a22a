/* Lodgers: the thread heaps of the heaps that a game creates.
 *
 * A lodger goes with a host, which is a plain thread heap of the default heap. Whoever owns the
 * host owns its lodgers, so nothing need happen to them when a thread starts or ends. A lodger is
 * never abandoned or freed. It is emptied when its heap is destroyed, and then serves the next heap
 * with that number. So a thread's pointer to one never dangles.
 *
 * Unlike other thread heaps, a lodger has every one of its spans in a ring, large blocks too. Those
 * are made and freed by the default heap, and belong to a lodger only while they are live. */
#pragma once

#include "heap/local/thread_heap.h"

#define EACH_LODGER(lodger, of)                                                                    \
    for (struct thread_heap * (lodger) = (of)->lodgers; (lodger); (lodger) = (lodger)->next_lodger)

/* What the calling thread's cache has for a heap's number or handle. It may be another heap's. */
ALWAYS_INLINE struct thread_heap *lodger_cached(uintptr_t number, enum partition partition) {
    return heap_thread.own[PARTITION_PLAIN]->lodgers->of[partition][number % CACHED_LODGERS];
}

/* Puts the thread's plain part of the default heap there too, for callers that name that heap. */
void lodger_cache_default(void);

/* The calling thread's part of the heap with this number if it is at hand, and otherwise no_heap.
 */
ALWAYS_INLINE struct thread_heap *thread_heap_at_hand(unsigned number, enum partition partition) {
    if (LIKELY(!number)) return heap_thread.own[partition];
    struct thread_heap *lodger = lodger_cached(number, partition);
    return lodger->heap->number == number ? lodger : &no_heap;
}

/* Finds or makes a lodger of a host that the calling thread owns. NULL if there is no memory, as
 * there was not if `host` is NULL. */
struct thread_heap *lodger_of(struct thread_heap *host, struct heap *heap,
                              enum partition partition);

/* The calling thread's part of any heap; NULL if there is no memory. */
ALWAYS_INLINE struct thread_heap *thread_heap_in(struct heap *heap, enum partition partition) {
    if (LIKELY(heap == &default_heap)) return thread_heap_get(partition);
    struct thread_heap *lodger = lodger_cached(heap->number, partition);
    return LIKELY(lodger->heap == heap)
               ? lodger
               : lodger_of(thread_heap_get(PARTITION_PLAIN), heap, partition);
}

/* Puts a new large block, which has been charged for, in a heap. False if there is no memory. */
bool lodger_add_large(struct thread_heap *host, struct heap *heap, struct span *span);

/* The rest is under the lodger's lock. */

/* Takes a large block out of its heap, and frees it too. */
void lodger_remove_large(struct thread_heap *lodger, struct span *span);
void lodger_free_large(struct thread_heap *lodger, struct span *span);

/* One of its slabs or large blocks; NULL if it has none. */
struct span *lodger_any_span(const struct thread_heap *lodger);
