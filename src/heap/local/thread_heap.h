/* A thread's own part of the heap.
 *
 * Its bins and outboxes belong to its owner alone, and are all that the fast paths touch. Its lock
 * guards the rest, and the owner takes it once for each batch of blocks. So any other thread can
 * reclaim memory from one that is asleep or gone.
 *
 * A thread heap is never destroyed. When its owner ends it is abandoned until a new thread attaches
 * to it, and meanwhile its lock guards the bins and outboxes too. */
#pragma once

#include "heap/backend/span.h"
#include "heap/local/classes.h"
#include "os/thread_registry.h"

/* A bounded stack of free blocks of one class. The word below its first slot is NULL. */
struct bin {
    void **top;
    void **limit;
};

/* What a thread heap knows of one class, apart from the bin and the outbox. */
struct class_state {
    struct span *slabs;     /* a ring of those with available blocks */
    uint32_t slab_count;    /* with the full ones, which are in no ring */
    uint16_t reversal_tick; /* when the bin last switched between filling and flushing */
    uint8_t bin_growth;     /* how far its limit stands above the class's bin_capacity */
    uint8_t last_batch;     /* enum batch_kind, in bins.h */
};

enum { SPAN_CACHE_SLOTS = 32 };

/* So that the low bits of a pointer to a bin give its class. */
#define THREAD_HEAP_ALIGNMENT (128 * sizeof(void *))

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart */
struct thread_heap {
    struct bin bins[CLASS_COUNT];     /* blocks of this heap's slabs */
    int countdown;                    /* frees until the thread next looks at the clock */
    struct bin outboxes[CLASS_COUNT]; /* blocks of other heaps' slabs, not sent yet */
    uint16_t ticks;                   /* how often the countdown has run out */
    uint64_t flushed_round; /* the round of housekeeping in which the bins were last emptied */

    _Alignas(CACHE_LINE) struct os_lock lock;
    struct class_state classes[CLASS_COUNT];
    size_t available_bytes;                /* in its slabs */
    size_t slack_bytes;                    /* at the ends of all its slabs, too short for a block */
    struct span *pending;                  /* taken from the inbox and not collected yet */
    struct span *cached[SPAN_CACHE_SLOTS]; /* oldest first */
    uint8_t cached_granules[SPAN_CACHE_SLOTS]; /* of each, so that a search reads one line */
    unsigned cached_count;
    size_t cached_bytes;
    size_t growth;        /* bytes faulted in since this heap last scavenged */
    unsigned sweep_class; /* housekeeping's place among the rings */
    struct span *sweep_next;
    bool abandoned;
    bool drained; /* abandoned, and its bins and slabs are given away */

    struct thread_record record;

    /* Slabs with remote frees. Pushes release, and pair with the acquire that takes them all. */
    _Alignas(CACHE_LINE) struct span *_Atomic inbox;
};

_Static_assert(offsetof(struct thread_heap, bins) == 0 &&
                   sizeof(struct bin[CLASS_COUNT]) <= THREAD_HEAP_ALIGNMENT,
               "a bin's class is its offset");

struct heap_thread {
    struct thread_heap *own; /* or no_heap */
    bool ended;              /* its exit has been seen */
};
extern HIDDEN _Thread_local struct heap_thread heap_thread;

/* Stands for a thread's heap while it has none. Its bins are both empty and full, so every fast
 * path fails. */
extern HIDDEN struct thread_heap no_heap;

/* Holds the partly used slabs of ended threads, for any thread to adopt. It never has an owner. */
extern HIDDEN struct thread_heap *abandoned_pool;

void thread_heaps_start(void (*on_detach)(void));

/* Gives the calling thread an abandoned heap or a new one; NULL if there is no memory. */
struct thread_heap *thread_heap_attach(void);

static inline struct thread_heap *thread_heap_get(void) {
    return LIKELY(heap_thread.own != &no_heap) ? heap_thread.own : thread_heap_attach();
}

/* All thread heaps, newest first, the abandoned pool included. Listing them takes no lock. */
struct thread_heap *thread_heap_first(void);

static inline struct thread_heap *thread_heap_of(struct thread_record *record) {
    return record ? CONTAINER_OF(record, struct thread_heap, record) : NULL;
}

static inline struct thread_heap *thread_heap_next(const struct thread_heap *heap) {
    return thread_heap_of(heap->record.next);
}

#define EACH_THREAD_HEAP(heap)                                                                     \
    for (struct thread_heap * (heap) = thread_heap_first(); (heap); (heap) = thread_heap_next(heap))

/* Abandons the heap if its owner ended unnoticed. Call with no lock held. */
void thread_heap_check_owner(struct thread_heap *heap);

void thread_heaps_lock_all(void);
void thread_heaps_unlock_all(void);

/* In a forked child, with no lock held: only the calling thread is left. */
void thread_heaps_after_fork(void);

static inline unsigned class_of_bin(const struct bin *bin) {
    return (uintptr_t)bin % THREAD_HEAP_ALIGNMENT / sizeof *bin;
}

/* False until the bin has been given slots, on first use. */
static inline bool bin_has_slots(const struct bin *bin) {
    return bin->limit != no_heap.bins[0].limit;
}

static inline size_t bin_capacity(const struct thread_heap *heap, const struct bin *bin) {
    if (bin >= heap->outboxes) return size_classes[bin - heap->outboxes].outbox_capacity;
    unsigned size_class = class_of_bin(bin);
    return size_classes[size_class].bin_capacity + heap->classes[size_class].bin_growth;
}

/* The first slot of one of the heap's bins or outboxes. */
static inline void **bin_bottom(const struct thread_heap *heap, const struct bin *bin) {
    return bin_has_slots(bin) ? bin->limit - bin_capacity(heap, bin) : bin->limit;
}
