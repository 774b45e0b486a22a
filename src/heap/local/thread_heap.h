/* A thread heap: one thread's own part of one partition of one heap.
 *
 * The owner pushes and pops its bins, outboxes and span cache without a lock. The thread heap's
 * lock guards the rest, and the owner takes it once for each batch of blocks. So a pass can take
 * memory from a thread that is asleep or gone. The owner never waits for a pass. While its thread
 * heap is locked, it frees blocks as another thread would, and borrows an abandoned thread heap to
 * allocate.
 *
 * A thread heap is never destroyed. When its owner ends, it is abandoned until a new thread
 * attaches to it, and meanwhile its lock guards the bins and outboxes too. The thread heaps of a
 * heap that the game creates are called lodgers: see lodger.h. */
#pragma once

#include "heap/backend/arena.h"
#include "heap/local/classes.h"
#include "heap/local/heap_table.h"
#include "os/threads/thread_registry.h"

/* A bounded stack of free blocks of one class. BIN_FLOOR NULLs lie below its lowest block. A pop
 * from an empty bin reads the first NULL, and lowers `top` for a moment. The second NULL is for a
 * signal handler that pops during that moment. */
enum { BIN_FLOOR = 2 };
struct bin {
    void **top;
    void **limit; /* a push at or above this takes the slow path */
};

/* What a thread heap knows of one class, apart from the bin and the outbox. */
struct class_state {
    struct ring open;
    uint32_t slab_count; /* with the full ones, which are not in `open` */

    /* The bin's storage, and how it is used. See bins.c. */
    uint16_t slot_count, capacity;
    void **slots;
    uint32_t batch_at; /* the thread's count of frees at the last batch */
    uint16_t flushed;  /* blocks flushed since the bin was last filled */

    /* What another thread is taking from the bin. See steal.c. */
    uint16_t stolen; /* slots at the bottom that are no longer in use */
    uint16_t mark;   /* the slot that held marked_block, if marked_block is not NULL */
    void *marked_block;
};

/* A host's cache of its lodgers, by their heaps' numbers. An empty entry is no_heap. */
enum { CACHED_LODGERS = 64 };
struct lodger_cache {
    struct thread_heap *of[PARTITION_COUNT][CACHED_LODGERS];
};
extern HIDDEN const struct lodger_cache no_lodgers;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps cache lines apart */
struct thread_heap {
    /* For the fast paths. `table`, `table_mask` and `key` are constant: see slab_table.h. */
    uintptr_t *table;
    uintptr_t table_mask, key;
    int countdown;      /* frees until the thread next looks at the clock */
    size_t small_below; /* SMALL_MAX + 1. It is 0 in no_heap, whose bins must not be written */
    /* For the shortcut: see heap_set_shortcut. Other threads write free_below, and the owner's
     * loads of it are relaxed. */
    size_t free_below;
    size_t sample_countdown; /* at most COUNTDOWN_MAX */
    union {
        struct bin empty_and_bins[1 + CLASS_COUNT];
        struct {
            struct bin empty_bin;
            struct bin bins[CLASS_COUNT];
        };
    };
    struct bin outboxes[OUTBOX_CLASSES]; /* blocks of other heaps' slabs, not sent yet */

    /* Constant. */
    struct heap *heap;
    enum partition partition;
    const struct size_class *sizes;  /* that partition's */
    struct thread_heap *host;        /* NULL unless this is a lodger */
    struct thread_heap *next_lodger; /* of the same heap */

    /* Only the owner uses these. */
    const struct lodger_cache *lodgers;
    struct arena *arena; /* its home */
    struct forecaster *forecaster;
    int64_t sample_beyond; /* bytes to the next sample after the countdown; negative if not drawn */
    bool has_grown;        /* it has taken new memory, and housekeeping has yet to hear of it */
    int interval;          /* what the countdown last started from */
    uint32_t frees_at_zero;                 /* its count of frees when the countdown reaches 0 */
    uint32_t sharing_lead, frees_at_outbox; /* see shares_its_blocks in bins.c */
    uint64_t ticked_ms, flushed_ms;         /* the times of its last tick and of its last flush */

    /* The owner writes these, and other threads read them. span_cache is stored with release, which
     * pairs with the acquire in cache_of. */
    struct span_cache *_Atomic span_cache;
    /* The colours of the large blocks that this thread heap has made, minus those of the large
     * blocks that it has freed. Only the sum over a whole heap means anything. A lodger's is
     * written under its lock. Relaxed: it is a statistic. */
    _Atomic size_t colour_bytes;
    _Atomic unsigned activity;     /* counts slow paths; relaxed, as a hint */
    struct heap *_Atomic set_heap; /* of a host: where its owner's malloc goes, or NULL; relaxed */

    _Alignas(CACHE_LINE) struct os_lock lock;
    unsigned steal_ticket; /* of the thread that marked its bins last */
    struct ring changed;
    struct ring full;       /* of a lodger: its large blocks, and its slabs that are not open */
    struct span *pending;   /* taken from the inbox and not collected yet */
    size_t available_bytes; /* in its slabs */
    size_t slack_bytes;     /* in its slabs, and in none of their usable blocks */
    size_t bin_budget;      /* what its bins have taken of the budget for caches */
    struct class_state classes[CLASS_COUNT];

    /* For whichever thread has the timed pass. */
    _Alignas(CACHE_LINE) unsigned seen_activity; /* what `activity` was at quiet_since_ms */
    uint64_t quiet_since_ms;
    bool emptied; /* its caches were taken, and it has been quiet since */

    /* A pass reads this cache line of every heap, so the owner seldom writes to it. */
    _Alignas(CACHE_LINE) struct thread_record record;
    /* Slabs with remote frees. Pushes release, and pair with the acquire that takes them all. */
    struct span *_Atomic inbox;
    /* Whether its slabs are worth a pass's visit. Relaxed: it is a hint. */
    _Atomic bool wants_visit;
};

/* A pass leaves a busy thread's slabs whole while they have less than this free. A visit is not
 * free: it takes the thread's lock, and pulls the slabs' descriptors out of the thread's
 * processor's cache. */
#define WORTH_A_VISIT (512 * KB)

struct heap_thread {
    struct thread_heap *own[PARTITION_COUNT]; /* or no_heap */
    bool ended;                               /* its exit has been seen */
};
extern HIDDEN _Thread_local struct heap_thread heap_thread;

/* Stands for a thread's heap while it has none. Its bins are both empty and full, so every fast
 * path fails. */
extern HIDDEN struct thread_heap no_heap;

/* Each partition's pool holds the partly used slabs of ended threads, for any thread to adopt. A
 * pool never has an owner, and is made with its partition's first thread heap. Accesses are
 * sequentially consistent. */
extern HIDDEN struct thread_heap *_Atomic abandoned_pools[PARTITION_COUNT];

void thread_heaps_start(void (*on_detach)(void));

/* Gives the calling thread an abandoned heap or a new one; NULL if there is no memory. */
struct thread_heap *thread_heap_attach(enum partition partition);

static inline struct thread_heap *thread_heap_get(enum partition partition) {
    struct thread_heap *own = heap_thread.own[partition];
    return LIKELY(own != &no_heap) ? own : thread_heap_attach(partition);
}

static inline bool thread_heap_is_own(const struct thread_heap *heap) {
    return heap->host ? heap->host == heap_thread.own[PARTITION_PLAIN]
                      : heap == heap_thread.own[heap->partition];
}

/* While the heap is locked, a thread may claim an abandoned heap but does not begin to use it. */
static inline bool thread_heap_is_abandoned(const struct thread_heap *heap) {
    return thread_record_is_abandoned(&heap->record);
}

/* Without `patient`, this spins for a moment and then fails. With it, this waits as
 * os_lock_unless_stalled does. */
static inline bool thread_heap_try_lock(struct thread_heap *heap, bool patient) {
    return os_lock_with_patience(&heap->lock, patient);
}

/* For the owner, with no lock held. It waits only for a pause, and fails if any other thread keeps
 * the lock. */
static inline bool thread_heap_lock_own(struct thread_heap *heap) {
    while (UNLIKELY(!os_lock_briefly(&heap->lock)))
        if (!os_wait_at_gate(&heap_gate)) return false;
    return true;
}

/* Makes the calling thread the owner of a second thread heap, until thread_heap_give_back. Returns
 * NULL if there is no memory. */
struct thread_heap *thread_heap_borrow(enum partition partition);
void thread_heap_give_back(struct thread_heap *borrowed);

/* Makes and lists a lodger, for the host's owner; NULL if there is no memory. */
struct thread_heap *thread_heap_new_lodger(struct thread_heap *host, struct heap *heap,
                                           enum partition partition);

/* Sets free_below in every thread heap, and in those to come. */
void thread_heaps_set_free_below(size_t size);

static inline void thread_heap_add_colour(struct thread_heap *heap, size_t change) {
    STORE_RELAXED(heap->colour_bytes, LOAD_RELAXED(heap->colour_bytes) + change);
}

static inline uint32_t thread_heap_frees(const struct thread_heap *heap) {
    return heap->frees_at_zero - (uint32_t)heap->countdown;
}

static inline void thread_heap_set_countdown(struct thread_heap *heap, int frees) {
    heap->frees_at_zero = thread_heap_frees(heap) + (uint32_t)frees;
    heap->countdown = frees;
}

/* All thread heaps, newest first, the abandoned pools included. Listing them takes no lock. */
extern HIDDEN struct thread_registry thread_heap_registry;
struct thread_heap *thread_heap_first(void);

static inline struct thread_heap *thread_heap_of(struct thread_record *record) {
    return record ? CONTAINER_OF(record, struct thread_heap, record) : NULL;
}

static inline struct thread_heap *thread_heap_next(const struct thread_heap *heap) {
    return thread_heap_of(heap->record.next);
}

#define EACH_THREAD_HEAP(heap)                                                                     \
    for (struct thread_heap * (heap) = thread_heap_first(); (heap); (heap) = thread_heap_next(heap))

/* One budget for what all threads cache beyond their usual bins. Taking fails if it is spent. */
bool cache_budget_take(size_t bytes);
void cache_budget_give(size_t bytes);

/* Abandons the heap if its owner ended unnoticed. Call with no lock held. */
void thread_heap_check_owner(struct thread_heap *heap);

/* The two functions that os_begin_pause and os_end_pause need. They lock and unlock every thread
 * heap and every arena. */
bool thread_heaps_lock_all(uint64_t limit_ns);
void thread_heaps_unlock_all(void);

static inline void thread_heaps_pause(void) {
    os_begin_pause(thread_heaps_lock_all, PAUSE_UNTIL_DONE);
}

static inline void thread_heaps_resume(void) {
    os_end_pause(thread_heaps_unlock_all);
}

/* In a forked child, before the pause ends: only the calling thread is left. */
void thread_heaps_after_fork(void);
