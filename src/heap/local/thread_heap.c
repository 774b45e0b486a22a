#include "heap/local/thread_heap.h"

#include "heap/local/slab_table.h"
#include "os/map.h"
#include "os/private_map.h"

#include <string.h>

#define CACHE_BUDGET (32 * MB)

static uintptr_t no_table[1];
static void *no_slots[1];
#define NO_BINS(count)                                                                             \
    {                                                                                              \
        [0 ...(count) - 1] = { no_slots + 1, no_slots + 1 }                                        \
    }

struct thread_heap no_heap = {.table = no_table,
                              .key = NO_KEY,
                              .empty_and_bins = NO_BINS(1 + CLASS_COUNT),
                              .outboxes = NO_BINS(OUTBOX_CLASSES)};
struct thread_heap *abandoned_pools[PARTITION_COUNT];
_Thread_local struct heap_thread heap_thread = {{&no_heap, &no_heap, &no_heap}, false};

static void (*detach_callback)(void);
static struct thread_heap *newest_locked;
static size_t free_below; /* what new thread heaps start with; under the registry's lock */
/* Pushes release, and pair with the acquire that takes them all. */
static struct thread_heap *_Atomic first_listed;

static _Atomic size_t budget_spent; /* orders nothing */

_Static_assert((int)PARTITION_COUNT <= THREAD_RECORD_KINDS, "each is a kind of record");
static struct thread_record *create(unsigned partition);

static void set_abandoned(struct thread_record *record, bool abandoned) {
    struct thread_heap *heap = thread_heap_of(record);
    os_lock(&heap->lock);
    ASSERT(heap->abandoned != abandoned, "a heap is abandoned and attached by turns");
    heap->abandoned = abandoned;
    heap->drained = false;
    os_unlock(&heap->lock);
    if (abandoned) thread_heap_list(heap);
}

static struct thread_registry registry = {create, set_abandoned, .owners_checked = 4};

static uintptr_t *map_table(void) {
    size_t size = SLAB_TABLE_ENTRIES * sizeof(uintptr_t);
    uintptr_t *table = os_map_private(size);
    if (table) os_use_huge_pages(table, size, false);
    return table;
}

/* Under the registry's lock. */
static struct thread_heap *new_heap(enum partition partition) {
    static uintptr_t *table;
    static uintptr_t last_key;
    if (!table && !(table = map_table())) return NULL;
    struct thread_heap *heap = arena_metadata(arenas, sizeof *heap);
    if (!heap) return NULL;
    if (last_key != NO_KEY) last_key += (uintptr_t)1 << KEY_SHIFT;
    heap->table = table;
    heap->table_mask = SLAB_TABLE_ENTRIES - 1;
    heap->key = last_key | (uintptr_t)partition << PARTITION_SHIFT;
    heap->free_below = free_below;
    heap->sample_beyond = -1;
    heap->partition = partition;
    heap->sizes = size_classes[partition];
    memcpy(heap->empty_and_bins, no_heap.empty_and_bins, sizeof heap->empty_and_bins);
    memcpy(heap->outboxes, no_heap.outboxes, sizeof heap->outboxes);
    return heap;
}

static struct thread_record *create(unsigned partition) {
    struct thread_heap **pool = &abandoned_pools[partition];
    if (!*pool && (*pool = new_heap(partition))) thread_registry_add(&registry, &(*pool)->record);
    struct thread_heap *heap = *pool ? new_heap(partition) : NULL;
    if (heap) heap->arena = thread_heap_home() ?: arena_next_home();
    return heap ? &heap->record : NULL;
}

struct arena *thread_heap_home(void) {
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        if (heap_thread.own[partition]->arena) return heap_thread.own[partition]->arena;
    return NULL;
}

void thread_heaps_set_free_below(size_t size) {
    os_lock(&registry.lock);
    free_below = size;
    EACH_THREAD_HEAP (heap) __atomic_store_n(&heap->free_below, size, __ATOMIC_RELAXED);
    os_unlock(&registry.lock);
}

struct thread_heap *thread_heap_first(void) {
    return thread_heap_of(thread_registry_first(&registry));
}

/* The acquire pairs with the release in thread_heaps_pop, which has then read next_listed. */
void thread_heap_add_to_list(struct thread_heap *heap) {
    if (atomic_exchange_explicit(&heap->listed, true, memory_order_acquire)) return;
    struct thread_heap *first = LOAD_RELAXED(first_listed);
    do heap->next_listed = first;
    while (!atomic_compare_exchange_weak_explicit(&first_listed, &first, heap, memory_order_release,
                                                  memory_order_relaxed));
}

struct thread_heap *thread_heaps_take_list(void) {
    if (!LOAD_RELAXED(first_listed)) return NULL;
    return atomic_exchange_explicit(&first_listed, NULL, memory_order_acquire);
}

struct thread_heap *thread_heaps_pop(struct thread_heap **list) {
    struct thread_heap *heap = *list;
    if (!heap) return NULL;
    *list = heap->next_listed;
    atomic_store_explicit(&heap->listed, false, memory_order_release);
    return heap;
}

bool cache_budget_take(size_t bytes) {
    size_t spent = LOAD_RELAXED(budget_spent);
    while (spent + bytes <= CACHE_BUDGET)
        if (atomic_compare_exchange_weak(&budget_spent, &spent, spent + bytes)) return true;
    return false;
}

void cache_budget_give(size_t bytes) {
    if (bytes) ADD_RELAXED(budget_spent, -bytes);
}

void thread_heap_check_owner(struct thread_heap *heap) {
    if (!thread_heap_is_own(heap)) thread_registry_check_owner(&registry, &heap->record);
}

struct thread_heap *thread_heap_attach(enum partition partition) {
    struct thread_heap *heap = thread_heap_of(thread_registry_attach(&registry, partition));
    if (!heap) return NULL;
    heap_thread.own[partition] = heap;
    os_watch_thread(heap);
    return heap;
}

static void detach(void *unused) {
    (void)unused;
    if (detach_callback) detach_callback();
    heap_thread.ended = true;
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        struct thread_heap *heap = heap_thread.own[partition];
        heap_thread.own[partition] = &no_heap;
        if (heap != &no_heap) thread_registry_abandon(&registry, &heap->record);
    }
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
    /* Another thread may have been part of the way through the list. */
    STORE_RELAXED(first_listed, NULL);
    EACH_THREAD_HEAP (heap) {
        if (EXCHANGE_RELAXED(heap->listed, false)) thread_heap_add_to_list(heap);
    }
    struct thread_record *own[PARTITION_COUNT];
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        own[partition] = &heap_thread.own[partition]->record;
    thread_registry_after_fork(&registry, own);
}
