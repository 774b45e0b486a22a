#include "heap/local/thread_heap.h"

#include "heap/local/slab_table.h"
#include "os/clock.h"
#include "os/map.h"
#include "os/private_map.h"
#include "os/thread.h"

#include <string.h>

/* The budget for caches is BUDGET_PER_PROCESSOR for each processor, and at least LEAST_BUDGET. That
 * much free memory can sit with threads that have just gone to sleep. With a smaller budget, more
 * bursts would take the slow path. */
#define BUDGET_PER_PROCESSOR (4 * MB)
#define LEAST_BUDGET (16 * MB)

/* The slab table has an entry for each granule in TABLE_REACH bytes of addresses, or in
 * SHORT_TABLE_REACH if address space is scarce. A shorter reach makes more slabs share entries, and
 * their frees miss. */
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
                              .outboxes = NO_BINS(OUTBOX_CLASSES),
                              .heap = &default_heap,
                              .lodgers = &no_lodgers};
const struct lodger_cache no_lodgers = {
    {[0 ... PARTITION_COUNT - 1] = {[0 ... CACHED_LODGERS - 1] = &no_heap}}};
struct thread_heap *_Atomic abandoned_pools[PARTITION_COUNT];
_Thread_local struct heap_thread heap_thread = {{[0 ... PARTITION_COUNT - 1] = &no_heap}, false};

static void (*detach_callback)(void);
static struct thread_heap *newest_locked; /* belongs to the thread that has closed heap_gate */
static _Atomic size_t free_below;         /* for every thread heap; sequentially consistent */

static _Atomic size_t budget_left; /* orders nothing */

_Static_assert((int)PARTITION_COUNT <= THREAD_RECORD_KINDS, "each is a kind of record");
static struct thread_record *create(unsigned partition);

/* A pass that found the heap abandoned may still be emptying its bins. */
static bool is_left_alone(struct thread_record *record) {
    struct thread_heap *heap = thread_heap_of(record);
    if (!thread_heap_lock_own(heap)) return false;
    os_unlock(&heap->lock);
    return true;
}

static void on_abandoned(struct thread_record *record) {
    STORE_RELAXED(thread_heap_of(record)->set_heap, NULL);
    STORE_RELAXED(thread_heap_of(record)->wants_visit, true);
}

struct thread_registry thread_heap_registry = {create, is_left_alone, on_abandoned,
                                               .owners_checked = 4};

/* Each is set once, table_entries before `table`. Accesses are sequentially consistent. */
static _Atomic size_t table_entries;
static void *_Atomic table;

static bool map_table(void) {
    size_t entries = (os_address_space_is_scarce() ? SHORT_TABLE_REACH : TABLE_REACH) / GRANULE;
    atomic_compare_exchange_strong(&table_entries, &(size_t){0}, entries);
    size_t size = table_entries * sizeof(uintptr_t);
    if (!os_map_private_once(&table, size)) return false;
    os_use_huge_pages(table, size, false);
    return true;
}

static uintptr_t new_key(void) {
    static _Atomic size_t given; /* orders nothing */
    return min_size(ADD_RELAXED(given, 1) + 1, NO_KEY >> KEY_SHIFT) << KEY_SHIFT;
}

static struct thread_heap *new_heap(enum partition partition, uintptr_t key) {
    if (!table && !map_table()) return NULL;
    struct thread_heap *heap = arena_metadata(arenas, sizeof *heap);
    if (!heap) return NULL;
    heap->table = table;
    heap->table_mask = table_entries - 1;
    heap->small_below = SMALL_MAX + 1;
    heap->key = key | (uintptr_t)partition << PARTITION_SHIFT;
    heap->sample_beyond = -1;
    heap->heap = &default_heap;
    heap->lodgers = &no_lodgers;
    heap->partition = partition;
    heap->sizes = size_classes[partition];
    memcpy(heap->empty_and_bins, no_heap.empty_and_bins, sizeof heap->empty_and_bins);
    memcpy(heap->outboxes, no_heap.outboxes, sizeof heap->outboxes);
    return heap;
}

/* A pause that began before a new heap was listed has not locked it. */
static void await_pause_that_missed_a_heap(void) {
    os_wait_at_gate(&heap_gate);
}

/* If two threads race, one pool stays empty. */
static bool make_pool(enum partition partition) {
    struct thread_heap *pool = new_heap(partition, new_key());
    if (!pool) return false;
    thread_registry_add(&thread_heap_registry, &pool->record, partition, OWNER_EVERYONE);
    await_pause_that_missed_a_heap();
    atomic_compare_exchange_strong(&abandoned_pools[partition], &(struct thread_heap *){0}, pool);
    return true;
}

/* All of a thread's heaps share one home arena. */
static struct arena *choose_home(void) {
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        struct arena *arena = heap_thread.own[partition]->arena;
        if (arena && !arena_is_retired(arena)) return arena;
    }
    return arena_next_home();
}

static struct thread_record *create(unsigned partition) {
    bool has_pool = abandoned_pools[partition] || make_pool(partition);
    struct thread_heap *heap = has_pool ? new_heap(partition, new_key()) : NULL;
    if (heap) heap->arena = choose_home();
    return heap ? &heap->record : NULL;
}

void thread_heaps_set_free_below(size_t size) {
    free_below = size;
    EACH_THREAD_HEAP (heap) __atomic_store_n(&heap->free_below, size, __ATOMIC_SEQ_CST);
}

/* The level may change meanwhile. The loop makes sure that a stale value is not left in place of
 * the newer one. */
static void copy_free_below(struct thread_heap *heap) {
    for (size_t size = SIZE_MAX; size != free_below;)
        __atomic_store_n(&heap->free_below, size = free_below, __ATOMIC_SEQ_CST);
}

struct thread_heap *thread_heap_first(void) {
    return thread_heap_of(thread_registry_first(&thread_heap_registry));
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
    if (!thread_heap_is_own(heap))
        thread_registry_check_owner(&thread_heap_registry, &heap->record);
}

static struct thread_heap *claim(enum partition partition, uint64_t owner) {
    struct thread_record *record = thread_registry_attach(&thread_heap_registry, partition, owner);
    await_pause_that_missed_a_heap();
    return thread_heap_of(record);
}

struct thread_heap *thread_heap_attach(enum partition partition) {
    struct thread_heap *heap = claim(partition, thread_registry_self());
    if (!heap) return NULL;
    copy_free_below(heap);
    heap_thread.own[partition] = heap;
    os_watch_thread(heap);
    return heap;
}

struct thread_heap *thread_heap_new_lodger(struct thread_heap *host, struct heap *heap,
                                           enum partition partition) {
    if (!abandoned_pools[partition] && !make_pool(partition)) return NULL;
    struct thread_heap *lodger = new_heap(partition, slab_table_lodger_key(host, heap));
    if (!lodger) return NULL;
    lodger->heap = heap;
    lodger->host = host;
    lodger->arena = choose_home();
    thread_registry_add(&thread_heap_registry, &lodger->record, partition, OWNER_EVERYONE);
    await_pause_that_missed_a_heap();
    copy_free_below(lodger);
    lodger->next_lodger = heap->lodgers;
    while (!atomic_compare_exchange_weak(&heap->lodgers, &lodger->next_lodger, lodger)) continue;
    return lodger;
}

struct thread_heap *thread_heap_borrow(enum partition partition) {
    return claim(partition, OWNER_BORROWER);
}

void thread_heap_give_back(struct thread_heap *borrowed) {
    thread_registry_abandon(&thread_heap_registry, &borrowed->record);
}

static void detach(void *unused) {
    (void)unused;
    if (detach_callback) detach_callback();
    heap_thread.ended = true;
    for (int partition = 0; partition < PARTITION_COUNT; partition++) {
        struct thread_heap *heap = heap_thread.own[partition];
        heap_thread.own[partition] = &no_heap;
        if (heap != &no_heap) thread_registry_abandon(&thread_heap_registry, &heap->record);
    }
}

void thread_heaps_start(void (*on_detach)(void)) {
    detach_callback = on_detach;
    size_t processors = min_size(os_processor_count(), ARENAS_MAX);
    cache_budget_give(max_size(processors * BUDGET_PER_PROCESSOR, LEAST_BUDGET));
    os_on_thread_exit(detach);
}

static void unlock_up_to(const struct thread_heap *end) {
    for (struct thread_heap *heap = newest_locked; heap != end; heap = thread_heap_next(heap))
        os_unlock(&heap->lock);
    os_open_gate(&heap_gate);
}

bool thread_heaps_lock_all(uint64_t limit_ns) {
    os_close_gate(&heap_gate);
    uint64_t deadline_ns = os_now_ns() + limit_ns;
    struct thread_heap *heap = newest_locked = thread_heap_first();
    while (heap && os_lock_by(&heap->lock, deadline_ns)) heap = thread_heap_next(heap);
    if (!heap && arenas_lock_all(deadline_ns)) return true;
    unlock_up_to(heap);
    return false;
}

void thread_heaps_unlock_all(void) {
    arenas_unlock_all();
    unlock_up_to(NULL);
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
    thread_registry_after_fork(&thread_heap_registry, own);
}
