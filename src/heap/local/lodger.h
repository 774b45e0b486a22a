/* Lodgers: the thread heaps of the heaps that a game creates.
 *
 * Each lodger belongs to a host, which is a plain thread heap of the default heap. Whoever owns the
 * host owns its lodgers, so nothing need happen to them when a thread starts or ends. A lodger is
 * never abandoned or freed. It is emptied when its heap is destroyed, and then serves the next heap
 * with that number. So a thread's pointer to a lodger never dangles.
 *
 * Unlike other thread heaps, a lodger keeps all of its spans in rings, full slabs and large blocks
 * too, so that destroying the heap can find them. The default heap makes and frees the large
 * blocks, which belong to a lodger only while they are live. */
#pragma once

#include "heap/local/thread_heap.h"

#define EACH_LODGER(lodger, of)                                                                    \
    for (struct thread_heap * (lodger) = (of)->lodgers; (lodger); (lodger) = (lodger)->next_lodger)

/* The calling thread's cached lodger for a heap's number or handle. The caller must check it, since
 * it may be another heap's lodger, or no_heap. */
ALWAYS_INLINE struct thread_heap *lodger_cached(uintptr_t number, enum partition partition) {
    return heap_thread.own[PARTITION_PLAIN]->lodgers->of[partition][number % CACHED_LODGERS];
}

/* Puts the thread's plain thread heap of the default heap in that cache too, for callers that pass
 * the default heap's handle. */
void lodger_cache_default(void);

/* The calling thread's part of the heap with this number if it is at hand, and otherwise no_heap.
 */
ALWAYS_INLINE struct thread_heap *thread_heap_at_hand(unsigned number, enum partition partition) {
    if (LIKELY(!number)) return heap_thread.own[partition];
    struct thread_heap *lodger = lodger_cached(number, partition);
    return lodger->heap->number == number ? lodger : &no_heap;
}

/* Finds or makes a lodger of a host that the calling thread owns. Returns NULL if there is no
 * memory, or if `host` is NULL. */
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

/* Puts a new large block in a created heap, which has already been charged for it. Returns false if
 * there is no memory. */
bool lodger_add_large(struct thread_heap *host, struct heap *heap, struct span *span);

/* Call the remaining functions under the lodger's lock. */

/* Both take a large block out of its heap. lodger_free_large also frees it. */
void lodger_remove_large(struct thread_heap *lodger, struct span *span);
void lodger_free_large(struct thread_heap *lodger, struct span *span);

/* Any one of the lodger's slabs or large blocks; NULL if it has none. */
struct span *lodger_any_span(const struct thread_heap *lodger);
