#include "heap/local/thread_heap.h"

#include "heap/local/slab_table.h"
#include "os/map.h"
#include "os/private_map.h"

#include <string.h>

/* The budget for caches is this much for each processor, and at least the second. That much free
 * memory can sit with threads that have just gone to sleep. */
#define BUDGET_PER_PROCESSOR (4 * MB)
#define LEAST_BUDGET (16 * MB)

/* The slab table has an entry for each granule of this many addresses. The second is for when
 * addresses are scarce. */
#define TABLE_REACH (4096ULL * MB)
#define SHORT_TABLE_REACH (1024ULL * MB)

static uintptr_t no_table[1];
static void *no_slots[BIN_FLOOR];
#define NO_BINS(count)                                                                             \
    {                                                                                              \
        [0 ...(count) - 1] = { no_slots + BIN_FLOOR, NULL }                                        \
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

static _Atomic size_t budget_left; /* orders nothing */

_Static_assert((int)PARTITION_COUNT <= THREAD_RECORD_KINDS, "each is a kind of record");
static struct thread_record *create(unsigned partition);

static void set_abandoned(struct thread_record *record, bool abandoned) {
    struct thread_heap *heap = thread_heap_of(record);
    os_lock(&heap->lock);
    ASSERT(heap->abandoned != abandoned, "a heap is abandoned and attached by turns");
    heap->abandoned = abandoned;
    STORE_RELAXED(heap->wants_visit, true);
    os_unlock(&heap->lock);
}

static struct thread_registry registry = {create, set_abandoned, .owners_checked = 4};

/* Under the registry's lock. */
static uintptr_t *table, table_mask;

static bool map_table(void) {
    size_t entries = (os_address_space_is_scarce() ? SHORT_TABLE_REACH : TABLE_REACH) / GRANULE;
    table_mask = entries - 1;
    table = os_map_private(entries * sizeof *table);
    if (table) os_use_huge_pages(table, entries * sizeof *table, false);
    return table;
}

/* Under the registry's lock. */
static struct thread_heap *new_heap(enum partition partition) {
    static uintptr_t last_key;
    if (!table && !map_table()) return NULL;
    struct thread_heap *heap = arena_metadata(arenas, sizeof *heap);
    if (!heap) return NULL;
    if (last_key != NO_KEY) last_key += (uintptr_t)1 << KEY_SHIFT;
    heap->table = table;
    heap->table_mask = table_mask;
    heap->small_below = SMALL_MAX + 1;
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

bool cache_budget_take(size_t bytes) {
    size_t left = LOAD_RELAXED(budget_left);
    while (left >= bytes)
        if (atomic_compare_exchange_weak(&budget_left, &left, left - bytes)) return true;
    return false;
}

void cache_budget_give(size_t bytes) {
    if (bytes) ADD_RELAXED(budget_left, bytes);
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
    size_t processors = min_size(os_processor_count(), ARENAS_MAX);
    cache_budget_give(max_size(processors * BUDGET_PER_PROCESSOR, LEAST_BUDGET));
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
    /* Another thread may have been in a pop that fails. bin_restore mends the bins with slots. */
    EACH_THREAD_HEAP (heap) {
        for (size_t i = 0; i < COUNT_OF(heap->empty_and_bins); i++)
            if (!heap->empty_and_bins[i].limit) heap->empty_and_bins[i] = no_heap.empty_bin;
    }
    struct thread_record *own[PARTITION_COUNT];
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        own[partition] = &heap_thread.own[partition]->record;
    thread_registry_after_fork(&registry, own);
}
