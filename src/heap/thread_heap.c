#include "heap/thread_heap.h"

#include "heap/metadata.h"

#include <string.h>

/* How many tenants a new thread checks on before it builds a heap. Heaps stranded by unnoticed
 * exits thus stay a fraction of all, however many threads come and go. */
enum { TENANTS_CHECKED = 4 };

static void *no_slots[1];
#define NO_BINS                                                                                    \
    {                                                                                              \
        [0 ... CLASS_COUNT - 1] = { no_slots + 1, no_slots + 1 }                                   \
    }

struct thread_heap no_heap = {.bins = NO_BINS, .outboxes = NO_BINS};
struct thread_heap *orphanage;
_Thread_local struct heap_thread heap_thread = {&no_heap, &no_heap, &no_heap, false};

static struct os_lock list_lock;
/* Stored with release under the lock; pairs with the acquire in thread_heap_first. */
static struct thread_heap *_Atomic newest;
static struct thread_heap *vacancies; /* the last to end comes first, while its caches are warm */
static struct thread_heap *next_to_check;
static struct thread_heap *newest_locked;

struct thread_heap *thread_heap_first(void) {
    return atomic_load_explicit(&newest, memory_order_acquire);
}

static struct thread_heap *build(void) {
    struct thread_heap *heap = metadata_alloc_forever(sizeof *heap, THREAD_HEAP_ALIGNMENT);
    if (!heap) return NULL;
    memcpy(heap->bins, no_heap.bins, sizeof heap->bins);
    memcpy(heap->outboxes, no_heap.outboxes, sizeof heap->outboxes);
    heap->next = thread_heap_first();
    atomic_store_explicit(&newest, heap, memory_order_release);
    return heap;
}

static void set_vacant(struct thread_heap *heap, bool vacant) {
    os_lock(&heap->lock);
    heap->vacant = vacant;
    heap->emptied = false;
    os_unlock(&heap->lock);
}

static void vacate(struct thread_heap *heap) {
    set_vacant(heap, true);
    heap->tenant = (struct os_thread_id){0};
    heap->next_vacant = vacancies;
    vacancies = heap;
}

static void vacate_if_gone(struct thread_heap *heap) {
    if (heap->tenant.thread && heap != heap_thread.own && os_thread_is_gone(heap->tenant))
        vacate(heap);
}

void thread_heap_check_tenant(struct thread_heap *heap) {
    os_lock(&list_lock);
    vacate_if_gone(heap);
    os_unlock(&list_lock);
}

static void move_out(void *heap) {
    heap_thread = (struct heap_thread){&no_heap, &no_heap, &no_heap, true};
    os_lock(&list_lock);
    vacate(heap);
    os_unlock(&list_lock);
}

static struct thread_heap *find_vacancy(void) {
    for (int i = 0; i < TENANTS_CHECKED && !vacancies; i++) {
        if (!next_to_check) next_to_check = thread_heap_first();
        vacate_if_gone(next_to_check);
        next_to_check = next_to_check->next;
    }
    struct thread_heap *heap = vacancies;
    if (!heap) return NULL;
    vacancies = heap->next_vacant;
    set_vacant(heap, false);
    return heap;
}

struct thread_heap *thread_heap_move_in(void) {
    struct os_thread_id self = os_this_thread();
    struct thread_heap *heap = NULL;
    os_lock(&list_lock);
    if (!orphanage) orphanage = build();
    if (orphanage && !(heap = find_vacancy())) heap = build();
    if (heap) heap->tenant = self;
    os_unlock(&list_lock);
    if (!heap) return NULL;
    heap_thread.own = heap;
    os_watch_thread(heap);
    return heap;
}

void thread_heaps_start(void) {
    os_on_thread_exit(move_out);
}

void thread_heaps_lock_all(void) {
    os_lock(&list_lock);
    if (!os_holds_every_lock()) newest_locked = thread_heap_first();
    for (struct thread_heap *heap = newest_locked; heap; heap = heap->next) os_lock(&heap->lock);
}

void thread_heaps_unlock_all(void) {
    /* Not from the newest: a fork handler may have built one meanwhile. */
    for (struct thread_heap *heap = newest_locked; heap; heap = heap->next) os_unlock(&heap->lock);
    os_unlock(&list_lock);
}

void thread_heaps_after_fork(void) {
    os_lock(&list_lock);
    for (struct thread_heap *heap = thread_heap_first(); heap; heap = heap->next) {
        if (heap == heap_thread.own)
            heap->tenant = os_this_thread();
        else if (heap->tenant.thread)
            vacate(heap);
    }
    os_unlock(&list_lock);
}

bool bin_resize(struct thread_heap *heap, struct bin *bin, size_t capacity) {
    void **slots = metadata_alloc((capacity + 1) * sizeof *slots);
    if (!slots) return false;
    void **bottom = bin_bottom(heap, bin);
    size_t count = bin_count(heap, bin);
    memcpy(slots, bottom - 1, (count + 1) * sizeof *slots);
    if (bin_has_slots(bin))
        metadata_free(bottom - 1, (bin_capacity(heap, bin) + 1) * sizeof *slots);
    *bin = (struct bin){.top = slots + 1 + count, .limit = slots + 1 + capacity};
    return true;
}
