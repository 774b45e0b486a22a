#include "track/quarantine.h"

#include "heap/fast.h"
#include "os/options.h"
#include "track/fence.h"
#include "track/fill.h"
#include "track/gate.h"
#include "track/inspect.h"
#include "track/pool.h"

enum {
    BATCH_BYTES_MAX = 64 * KB,
    BATCHES_MAPPED = 256,
    OWN_BATCH_SEARCH = 16, /* how far into the queue a thread looks for a batch that it filled */
    REMEMBERED = 64,
    FETCH_AHEAD = 16,
    FETCHED_BYTES_MAX = 1024,
};

READ_MOSTLY struct quarantine_limits quarantine_limits;
READ_MOSTLY uint64_t quarantine_pinned_up_to;

static struct os_lock lock;
static struct batch *oldest, **queue_end = &oldest;
static size_t queued_bytes;
static struct pool batches = POOL_OF(struct batch, BATCHES_MAPPED);

static struct {
    const struct header *home;
    struct header copy;
} remembered[REMEMBERED];
static size_t remembered_count;

static unsigned visits; /* changes only while the gates are closed */
static _Thread_local unsigned own_visits;

void quarantine_start(void) {
    quarantine_limits.block = options.quarantine / 4;
    quarantine_limits.batch = min_size(options.quarantine / 16, BATCH_BYTES_MAX);
}

/* Gives a block back to the heap, or, if it was changed, adds it to the thread's damaged ones. */
static NOINLINE void release_unusual(struct track_thread *thread, struct header *header) {
    struct fault unreported;
    if (!header_is_freed(header) ||
        inspect_block((struct heap_block){(char *)header, 0}, &unreported)) {
        /* One that does not fit stays as it is, for the check at exit to find. */
        if (thread->damaged_count < THREAD_DAMAGED_MAX)
            thread->damaged[thread->damaged_count++] = header;
    } else if (header->fenced) {
        fence_release(header);
    } else {
        heap_free(header);
    }
}

ALWAYS_INLINE void release(struct track_thread *thread, struct header *header) {
    if (LIKELY(
            header_is_freed(header) && header_is_ordinary(header) &&
            (!header->filled || fill_units_are_intact(header + 1, header->size, SUMAC_FILL_FREED))))
        heap_free_fast(header);
    else
        release_unusual(thread, header);
}

/* Most blocks span three cache lines at most, and then no loop is mispredicted. */
ALWAYS_INLINE void fetch(const struct held *held) {
    const char *start = (const char *)held->header;
    const char *last = start + min_size(held->capacity, FETCHED_BYTES_MAX) - 1;
    __builtin_prefetch(start, 1);
    __builtin_prefetch(start + (last - start) / 2, 1);
    __builtin_prefetch(last, 1);
    if (LIKELY(held->capacity <= 2 * CACHE_LINE)) return;
    for (start += CACHE_LINE; start < last; start += CACHE_LINE) __builtin_prefetch(start, 1);
}

/* The blocks have long left the cache, so each is fetched some places before its turn. */
static void release_batch(struct track_thread *thread, struct batch *batch) {
    const struct held *ahead = batch->places, *end = ahead + batch->count;
    while (ahead < end && ahead < batch->places + FETCH_AHEAD) fetch(ahead++);
    for (const struct held *held = batch->places; held < end; held++) {
        if (ahead < end) fetch(ahead++);
        release(thread, held->header);
    }
    thread_count(&thread->quarantined_bytes, -batch->bytes);
    batch->count = batch->bytes = 0;
}

static void enqueue(struct batch *batch, const struct track_thread *filler) {
    batch->filler = filler;
    batch->next = NULL;
    *queue_end = batch;
    queue_end = &batch->next;
    queued_bytes += batch->bytes;
}

static struct batch *dequeue(struct batch **link) {
    struct batch *batch = *link;
    *link = batch->next;
    if (!*link) queue_end = link;
    queued_bytes -= batch->bytes;
    return batch;
}

/* A thread's own blocks are likelier to be in its cache and to belong to its slabs. The newest
 * batch always stays, so that even a block as large as the quarantine is held for a while. */
static struct batch *dequeue_for(const struct track_thread *thread) {
    if (visits || queued_bytes <= options.quarantine || !oldest->next) return NULL;
    struct batch **link = &oldest;
    size_t passed = 0;
    for (int i = 0; i < OWN_BATCH_SEARCH && (*link)->next && passed <= queued_bytes / 8; i++) {
        if ((*link)->filler == thread) return dequeue(link);
        passed += (*link)->bytes;
        link = &(*link)->next;
    }
    return dequeue(&oldest);
}

void quarantine_swap_batch(struct track_thread *thread) {
    os_lock(&lock);
    if (thread->batch) enqueue(thread->batch, thread);
    struct batch *batch;
    /* One large block can push out many batches. */
    while ((batch = dequeue_for(thread)) && queued_bytes > options.quarantine + BATCH_BYTES_MAX) {
        os_unlock(&lock);
        release_batch(thread, batch);
        os_lock(&lock);
        pool_return(&batches, batch);
    }
    thread->batch = batch = batch ? batch : pool_take(&batches);
    os_unlock(&lock);
    if (batch) release_batch(thread, batch);
}

/* Leaves the block as freed and unfilled, so that it is not reported again. */
static void write_off(struct header *header) {
    if (!header_is_freed(header))
        *header = (struct header){.freed = true, .alignment_log2 = HEADER_ALIGNMENT_LOG2};
    header->filled = false;
    header_seal_freed(header, header->free_site);
}

void quarantine_report_damage(struct track_thread *thread, struct notice notice) {
    while (thread->damaged_count) {
        struct header *header = thread->damaged[--thread->damaged_count];
        struct fault fault = {0};
        struct heap_block block;
        gate_enter(thread);
        bool damaged = heap_locate(header, &block) == HEAP_BLOCK && inspect_block(block, &fault);
        if (damaged) write_off(header);
        gate_leave(thread);
        fault.notice = notice;
        if (damaged) fault_report(&fault);
    }
}

/* With the gates closed, no other thread is using the queue or its own batch. */
static void release_everything(struct track_thread *self) {
    for (struct track_thread *thread = thread_first(); thread; thread = thread->next) {
        if (thread->batch) enqueue(thread->batch, thread);
        thread->batch = NULL;
    }
    while (oldest) {
        struct batch *batch = dequeue(&oldest);
        release_batch(self, batch);
        pool_return(&batches, batch);
    }
}

void track_drain_quarantine(void) {
    if (!track_quarantined_bytes() || !gates_close()) return;
    track_enter();
    struct track_thread *self = this_thread;
    if (!visits) release_everything(self);
    track_leave();
    gates_open();
    if (self == this_thread) quarantine_report_damage(self, (struct notice){BY_CHECK, 0});
}

size_t track_quarantined_bytes(void) {
    size_t bytes = 0;
    for (struct track_thread *thread = thread_first(); thread; thread = thread->next)
        bytes += atomic_load_explicit(&thread->quarantined_bytes, memory_order_relaxed);
    /* The counts are not read at one instant. */
    return bytes > PTRDIFF_MAX ? 0 : bytes;
}

void quarantine_remember(const struct header *header) {
    os_lock(&lock);
    size_t index = remembered_count++ % REMEMBERED;
    remembered[index].home = header;
    remembered[index].copy = *header;
    os_unlock(&lock);
}

const struct header *quarantine_recall(const void *pointer, struct header *copy) {
    if (os_in_locked_section()) return NULL;
    const struct header *home = NULL;
    os_lock(&lock);
    for (size_t age = 1; age <= min_size(remembered_count, REMEMBERED) && !home; age++) {
        size_t index = (remembered_count - age) % REMEMBERED;
        const char *start = (const char *)remembered[index].home;
        if (start + header_offset(&remembered[index].copy) != pointer) continue;
        home = remembered[index].home;
        *copy = remembered[index].copy;
    }
    os_unlock(&lock);
    return home;
}

void quarantine_pin(void) {
    visits++;
    own_visits++;
    quarantine_pinned_up_to = blocks_last_number();
}

void quarantine_unpin(void) {
    gates_close();
    own_visits--;
    if (--visits == 0) quarantine_pinned_up_to = 0;
    bool overfull = queued_bytes > options.quarantine + BATCH_BYTES_MAX || !options.quarantine;
    gates_open();
    if (overfull) track_drain_quarantine();
}

void quarantine_before_fork(void) {
    os_lock(&lock);
}

void quarantine_after_fork(bool in_child) {
    if (in_child) visits = own_visits;
    if (in_child && !visits) quarantine_pinned_up_to = 0;
    os_unlock(&lock);
}
