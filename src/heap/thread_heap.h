/* A thread's own part of the heap.
 *
 * Its bins and outboxes belong to the thread alone, and are all that the fast paths touch. The
 * rest is guarded by its lock, which the thread takes once for each batch of blocks. That is what
 * lets any other thread tidy up after one that is asleep or gone.
 *
 * A thread heap is never destroyed. When its thread ends it is `vacant` until a new thread moves
 * in, and its lock then guards the bins and outboxes too. */
#pragma once

#include "heap/span.h"
#include "os/lock.h"
#include "os/thread.h"

/* A bounded stack of free blocks of one class. Below the first slot lies a NULL. */
struct bin {
    void **top;
    void **limit;
};

/* What a thread heap knows of one class, apart from the bin and the outbox. */
struct class_state {
    struct span *slabs;  /* a ring of those with available blocks */
    uint32_t slab_count; /* with the full ones, which are in no ring */
    uint16_t turn_tick;  /* when the bin last went from being filled to being flushed, or back */
    uint8_t bin_growth;  /* how far its limit stands above the class's bin_capacity */
    uint8_t last_batch;  /* enum batch, in small.c */
};

enum { SPAN_CACHE_SLOTS = 32 };

/* So that the low bits of a pointer to a bin give its class. */
#define THREAD_HEAP_ALIGNMENT (128 * sizeof(void *))

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it parts the threads' cache lines */
struct thread_heap {
    struct bin bins[CLASS_COUNT];     /* blocks of this heap's slabs */
    int countdown;                    /* frees until the thread next looks at the clock */
    struct bin outboxes[CLASS_COUNT]; /* blocks of other heaps' slabs, on their way home */
    uint16_t ticks;                   /* how often the countdown has run out */
    uint64_t flushed_round; /* the round of housekeeping in which the bins were last emptied */

    _Alignas(CACHE_LINE) struct os_lock lock;
    struct class_state classes[CLASS_COUNT];
    size_t available_bytes;                /* in its slabs */
    size_t slack_bytes;                    /* at the ends of all its slabs, too short for a block */
    struct span *arrived;                  /* taken from the inbox and not collected yet */
    struct span *cached[SPAN_CACHE_SLOTS]; /* oldest first */
    uint8_t cached_granules[SPAN_CACHE_SLOTS]; /* of each, so that a search reads one line */
    unsigned cached_count;
    size_t cached_bytes;
    size_t growth;        /* bytes faulted in since this heap last scavenged */
    unsigned sweep_class; /* housekeeping's place among the rings */
    struct span *sweep_next;
    bool vacant;
    bool emptied; /* vacant, and has handed over all that it had */

    struct os_thread_id tenant;      /* under the list's lock */
    struct thread_heap *next_vacant; /* likewise */
    struct thread_heap *next;        /* among all; never changes */

    /* Slabs with remote frees. Pushes release, and pair with the acquire that takes them all. */
    _Alignas(CACHE_LINE) struct span *_Atomic inbox;
};

_Static_assert(offsetof(struct thread_heap, bins) == 0 &&
                   sizeof(struct bin[CLASS_COUNT]) <= THREAD_HEAP_ALIGNMENT,
               "a bin's class is its offset");

/* Each is the thread's heap or no_heap. The API layer points a shortcut at `own` to open a fast
 * path, and leaves it on no_heap to have every call take the slow one. */
struct heap_thread {
    struct thread_heap *malloc_shortcut;
    struct thread_heap *new_shortcut;
    struct thread_heap *own;
    bool ended; /* its exit has been seen */
};
extern HIDDEN _Thread_local struct heap_thread heap_thread;

/* Its bins are always empty and always full. */
extern HIDDEN struct thread_heap no_heap;

/* Holds the partly used slabs of ended threads, for any thread to adopt. No thread moves in. */
extern HIDDEN struct thread_heap *orphanage;

void thread_heaps_start(void);

/* Finds the calling thread a heap; NULL if there is no memory. */
struct thread_heap *thread_heap_move_in(void);

static inline struct thread_heap *thread_heap_get(void) {
    return LIKELY(heap_thread.own != &no_heap) ? heap_thread.own : thread_heap_move_in();
}

/* The newest of all thread heaps, the orphanage included. Follow `next` without a lock. */
struct thread_heap *thread_heap_first(void);

/* Makes the heap vacant if its thread ended unnoticed. Call with no lock held. */
void thread_heap_check_tenant(struct thread_heap *heap);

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

/* Of one of the heap's bins or outboxes. */
static inline void **bin_bottom(const struct thread_heap *heap, const struct bin *bin) {
    return bin_has_slots(bin) ? bin->limit - bin_capacity(heap, bin) : bin->limit;
}

static inline size_t bin_count(const struct thread_heap *heap, const struct bin *bin) {
    return (size_t)(bin->top - bin_bottom(heap, bin));
}

/* Moves a bin or an outbox to new slots; false if there is no memory. Under the heap's lock, so
 * that a fork never copies half a bin. */
bool bin_resize(struct thread_heap *heap, struct bin *bin, size_t capacity);
