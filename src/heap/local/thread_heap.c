#include "heap/local/thread_heap.h"

#include "heap/backend/metadata.h"

#include <string.h>

static void *no_slots[1];
#define NO_BINS                                                                                    \
    {                                                                                              \
        [0 ... CLASS_COUNT - 1] = { no_slots + 1, no_slots + 1 }                                   \
    }

struct thread_heap no_heap = {.bins = NO_BINS, .outboxes = NO_BINS};
struct thread_heap *abandoned_pool;
_Thread_local struct heap_thread heap_thread = {&no_heap, false};

static void (*detach_callback)(void);
static struct thread_heap *newest_locked;

static struct thread_record *create(void);

static void set_abandoned(struct thread_record *record, bool abandoned) {
    struct thread_heap *heap = thread_heap_of(record);
    os_lock(&heap->lock);
    ASSERT(heap->abandoned != abandoned, "a heap is abandoned and attached by turns");
    heap->abandoned = abandoned;
    heap->drained = false;
    os_unlock(&heap->lock);
}

static struct thread_registry registry = {create, set_abandoned, .owners_checked = 4};

static struct thread_heap *new_heap(void) {
    struct thread_heap *heap = metadata_alloc_forever(sizeof *heap, THREAD_HEAP_ALIGNMENT);
    if (!heap) return NULL;
    memcpy(heap->bins, no_heap.bins, sizeof heap->bins);
    memcpy(heap->outboxes, no_heap.outboxes, sizeof heap->outboxes);
    return heap;
}

static struct thread_record *create(void) {
    if (!abandoned_pool && (abandoned_pool = new_heap()))
        thread_registry_add(&registry, &abandoned_pool->record);
    struct thread_heap *heap = abandoned_pool ? new_heap() : NULL;
    return heap ? &heap->record : NULL;
}

struct thread_heap *thread_heap_first(void) {
    return thread_heap_of(thread_registry_first(&registry));
}

void thread_heap_check_owner(struct thread_heap *heap) {
    if (heap != heap_thread.own) thread_registry_check_owner(&registry, &heap->record);
}

struct thread_heap *thread_heap_attach(void) {
    struct thread_heap *heap = thread_heap_of(thread_registry_attach(&registry));
    if (!heap) return NULL;
    heap_thread.own = heap;
    os_watch_thread(heap);
    return heap;
}

static void detach(void *heap) {
    if (detach_callback) detach_callback();
    heap_thread = (struct heap_thread){&no_heap, true};
    thread_registry_abandon(&registry, &((struct thread_heap *)heap)->record);
}

void thread_heaps_start(void (*on_detach)(void)) {
    detach_callback = on_detach;
    os_on_thread_exit(detach);
}

void thread_heaps_lock_all(void) {
    os_lock(&registry.lock);
    if (!os_holds_every_lock()) newest_locked = thread_heap_first();
    for (struct thread_heap *heap = newest_locked; heap; heap = thread_heap_next(heap))
        os_lock(&heap->lock);
}

void thread_heaps_unlock_all(void) {
    /* A fork handler may have created a newer heap meanwhile, which was never locked. */
    for (struct thread_heap *heap = newest_locked; heap; heap = thread_heap_next(heap))
        os_unlock(&heap->lock);
    os_unlock(&registry.lock);
}

void thread_heaps_after_fork(void) {
    thread_registry_after_fork(&registry, &heap_thread.own->record);
}
