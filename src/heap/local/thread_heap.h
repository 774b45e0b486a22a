/* A thread's own part of one partition of the heap.
 *
 * Its bins, outboxes and span cache are for its owner, who uses them without a lock. Its lock
 * guards the rest, and the owner takes it once for each batch of blocks. So any other thread can
 * reclaim memory from one that is asleep or gone. No system call is made under that lock.
 *
 * A thread heap is never destroyed. When its owner ends it is abandoned until a new thread attaches
 * to it, and meanwhile its lock guards the bins and outboxes too. */
#pragma once

#include "heap/backend/arena.h"
#include "heap/local/classes.h"
#include "os/threads/thread_registry.h"

/* A bounded stack of free blocks of one class. A NULL lies below its lowest block. */
struct bin {
    void **top;
    void **limit;
};

/* What a thread heap knows of one class, apart from the bin and the outbox. */
struct class_state {
    struct span *slabs;  /* a ring of those with available blocks */
    uint32_t slab_count; /* with the full ones, which are in no ring */

    /* The bin's storage, and how it is used. See bins.c. */
    uint16_t slot_count, capacity;
    void **slots;
    uint16_t flushed;   /* blocks, since it was last filled */
    uint8_t last_batch; /* enum batch_kind, in bins.h */
    uint8_t streak;     /* of batches of that kind */
    uint32_t batch_at;  /* the thread's count of frees at the last one */

    /* What another thread is taking from the bin. See steal.c. */
    uint16_t stolen; /* slots at the bottom that are no longer in use */
    uint16_t mark;   /* the slot that held marked_block, unless that is NULL */
    void *marked_block;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart */
struct thread_heap {
    /* For the fast paths. The first three are constant: see slab_table.h. */
    uintptr_t *table;
    uintptr_t table_mask, key;
    int countdown; /* frees until the thread next looks at the clock */
    /* See heap_set_shortcut. The first is relaxed, and written under the registry's lock. */
    size_t free_below;
    size_t sample_countdown; /* at most COUNTDOWN_MAX */
    union {
        struct bin empty_and_bins[1 + CLASS_COUNT];
        struct {
            struct bin empty_bin;
            struct bin bins[CLASS_COUNT]; /* of this heap's slabs; but see OUTBOX_CLASSES */
        };
    };
    struct bin outboxes[OUTBOX_CLASSES]; /* blocks of other heaps' slabs, not sent yet */

    enum partition partition;       /* constant */
    const struct size_class *sizes; /* that partition's */

    /* The owner's. */
    struct arena *arena; /* its home */
    struct density *density;
    int64_t sample_beyond; /* bytes to the next sample after the countdown; negative if not drawn */
    size_t growth;         /* bytes of new memory since it last scavenged */
    size_t growth_since_flush;
    int interval;                   /* what the countdown last started from */
    uint32_t frees_at_zero;         /* what its count of frees will be when that runs out */
    uint64_t ticked_ms, flushed_ms; /* when it last ran out, and when the bins were last emptied */

    /* Written by the owner, for others to read. The cache is stored with release. */
    struct span_cache *_Atomic span_cache;
    _Atomic unsigned activity; /* counts slow paths; relaxed, as a hint */

    _Alignas(CACHE_LINE) struct os_lock lock;
    struct class_state classes[CLASS_COUNT];
    size_t available_bytes; /* in its slabs */
    size_t slack_bytes;     /* at the ends of all its slabs, too short for a block */
    size_t bin_budget;      /* what its bins have taken of the budget for caches */
    struct span *pending;   /* taken from the inbox and not collected yet */
    unsigned steal_ticket;  /* of the thread that marked its bins last */
    unsigned scavenged_at;  /* the activity that the last scavenger saw */
    unsigned sweep_class;   /* housekeeping's place among the rings */
    struct span *sweep_next;
    bool abandoned;
    bool drained;               /* abandoned, and its bins and slabs are given away */
    _Atomic bool slabs_changed; /* since housekeeping last swept them; relaxed, as a hint */

    /* For whichever thread is doing the housekeeping. */
    unsigned seen_activity, idle_ticks;
    bool settled; /* its caches were emptied, and it has been idle since */

    struct thread_record record;

    /* Slabs with remote frees. Pushes release, and pair with the acquire that takes them all. */
    _Alignas(CACHE_LINE) struct span *_Atomic inbox;
    _Atomic bool listed; /* see thread_heap_list */
    struct thread_heap *next_listed;
};

struct heap_thread {
    struct thread_heap *own[PARTITION_COUNT]; /* or no_heap */
    bool ended;                               /* its exit has been seen */
};
extern HIDDEN _Thread_local struct heap_thread heap_thread;

/* Stands for a thread's heap while it has none. Its bins are both empty and full, so every fast
 * path fails. */
extern HIDDEN struct thread_heap no_heap;

/* Each holds the partly used slabs of ended threads, for any thread to adopt. It never has an
 * owner, and is made with its partition's first thread heap. */
extern HIDDEN struct thread_heap *abandoned_pools[PARTITION_COUNT];

void thread_heaps_start(void (*on_detach)(void));

/* Gives the calling thread an abandoned heap or a new one; NULL if there is no memory. */
struct thread_heap *thread_heap_attach(enum partition partition);

static inline struct thread_heap *thread_heap_get(enum partition partition) {
    struct thread_heap *own = heap_thread.own[partition];
    return LIKELY(own != &no_heap) ? own : thread_heap_attach(partition);
}

static inline bool thread_heap_is_own(const struct thread_heap *heap) {
    return heap == heap_thread.own[heap->partition];
}

/* The calling thread's home arena; NULL if it has no thread heap. */
struct arena *thread_heap_home(void);

/* Sets free_below in every thread heap, and in those to come. */
void thread_heaps_set_free_below(size_t size);

static inline uint32_t thread_heap_frees(const struct thread_heap *heap) {
    return heap->frees_at_zero - (uint32_t)heap->countdown;
}

static inline void thread_heap_set_countdown(struct thread_heap *heap, int frees) {
    heap->frees_at_zero = thread_heap_frees(heap) + (uint32_t)frees;
    heap->countdown = frees;
}

/* All thread heaps, newest first, the abandoned pools included. Listing them takes no lock. */
struct thread_heap *thread_heap_first(void);

static inline struct thread_heap *thread_heap_of(struct thread_record *record) {
    return record ? CONTAINER_OF(record, struct thread_heap, record) : NULL;
}

static inline struct thread_heap *thread_heap_next(const struct thread_heap *heap) {
    return thread_heap_of(heap->record.next);
}

#define EACH_THREAD_HEAP(heap)                                                                     \
    for (struct thread_heap * (heap) = thread_heap_first(); (heap); (heap) = thread_heap_next(heap))

/* Lists a heap as one that may have memory to spare, so that a thread which is looking for some
 * need not visit them all. Any thread may call these, with or without a lock. */
void thread_heap_add_to_list(struct thread_heap *heap);

static inline void thread_heap_list(struct thread_heap *heap) {
    if (UNLIKELY(!LOAD_RELAXED(heap->listed))) thread_heap_add_to_list(heap);
}

/* Takes the whole list, which the second then goes through, removing a heap each time. */
struct thread_heap *thread_heaps_take_list(void);
struct thread_heap *thread_heaps_pop(struct thread_heap **list);

/* One budget for what all threads cache beyond their usual bins. Taking fails if it is spent. */
bool cache_budget_take(size_t bytes);
void cache_budget_give(size_t bytes);

/* Abandons the heap if its owner ended unnoticed. Call with no lock held. */
void thread_heap_check_owner(struct thread_heap *heap);

void thread_heaps_lock_all(void);
void thread_heaps_unlock_all(void);

/* In a forked child, with no lock held: only the calling thread is left. */
void thread_heaps_after_fork(void);
