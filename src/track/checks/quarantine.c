#include "track/checks/quarantine.h"

#include "config/options.h"
#include "heap/fast.h"
#include "heap/heaps.h"
#include "os/private_map.h"
#include "track/checks/check.h"
#include "track/checks/fill.h"
#include "track/checks/guard_pages.h"
#include "track/errors/error.h"
#include "track/threads/numbers.h"
#include "track/threads/safepoint.h"
#include "track/view.h"

enum {
    BATCH_BYTES_MAX = 64 * KB,
    BATCH_BYTES_MIN = 8 * KB, /* with less, the batches would take more memory than their blocks */
    OWN_SHARE = 8,      /* a thread takes its own batch if that is in the oldest 1/8 of the queue */
    UNQUEUED_SHARE = 4, /* a thread's unqueued batches hold at most 1/4 of the quarantine */
    DRAIN_ATTEMPTS = 5, /* tries at stopping the world, which take about 0.1 s in all */
    FETCH_AHEAD = 16,
    FETCHED_BYTES_MAX = 1024,
};

READ_MOSTLY struct quarantine_limits quarantine_limits;
READ_MOSTLY uint64_t quarantine_pinned_up_to;

static struct os_lock lock;
static struct batch_queue queue, spares;
static uint64_t bytes_ever_queued;
static struct shared_pool pool = PRIVATE_POOL;

struct remembered quarantine_remembered;

static unsigned visits; /* changes only while the world is stopped */
static _Thread_local unsigned own_visits;

/* Chooses a size at which 2 batches of every thread fit in the oldest 1/OWN_SHARE of the queue.
 * Then a thread usually gets its own blocks back. */
static void choose_batch_size(void) {
    size_t threads = max_size(thread_record_count(), 1);
    size_t room = options.quarantine / OWN_SHARE / 2;
    size_t bytes =
        min_size(max_size(room / threads, BATCH_BYTES_MIN), min_size(room, BATCH_BYTES_MAX));
    if (LOAD_RELAXED(quarantine_limits.batch) != bytes)
        STORE_RELAXED(quarantine_limits.batch, bytes);
}

void quarantine_enable(bool on) {
    quarantine_limits.block = on ? options.quarantine / 4 : 0;
    choose_batch_size();
}

/* Gives a block back to the heap, or, if it was changed, adds it to the thread's damaged ones. */
static NOINLINE void release_unusual(struct track_thread *thread, struct header *header) {
    struct heap_error unreported;
    bool is_full = heap_partition_at(header) != PARTITION_COMPACT;
    if (is_full &&
        (!header_is_freed(header) ||
         damage_find((struct heap_block){(char *)header, 0, PARTITION_FULL, 0}, &unreported))) {
        /* If the list is full, the block stays as it is, for the check at exit to find. */
        if (thread->damaged_count < THREAD_DAMAGED_MAX)
            thread->damaged[thread->damaged_count++] = header;
    } else if (is_full && header->guard_page) {
        guard_page_release(header);
    } else {
        heap_free(header);
    }
}

/* Verifies a block and gives it back to the heap. heap_try_free succeeds only for the default
 * heap's blocks. */
ALWAYS_INLINE void release(struct track_thread *thread, const struct batch_entry *entry) {
    struct header *header = entry->header;
    bool is_usual =
        header_is_freed(header) && header_is_ordinary(header) &&
        (!header->filled || fill_units_are_intact(header + 1, header->size, SUMAC_FILL_FREED));
    if (LIKELY(is_usual && heap_try_free(heap_thread.own[PARTITION_FULL], header))) return;
    heap_note_held_back(header, -entry->capacity);
    if (is_usual)
        heap_free(header);
    else
        release_unusual(thread, header);
}

/* Most blocks span at most 3 cache lines. Those are prefetched without a loop, whose end would be
 * mispredicted. */
ALWAYS_INLINE void prefetch(const struct batch_entry *entry) {
    const char *start = (const char *)entry->header;
    const char *last = start + min_size(entry->capacity, FETCHED_BYTES_MAX) - 1;
    __builtin_prefetch(start, 1);
    __builtin_prefetch(start + (last - start) / 2, 1);
    __builtin_prefetch(last, 1);
    if (LIKELY(entry->capacity <= 2 * CACHE_LINE)) return;
    for (start += CACHE_LINE; start < last; start += CACHE_LINE) __builtin_prefetch(start, 1);
}

/* The blocks are no longer in the processor's cache, so each is prefetched some entries ahead. */
static void release_batch(struct track_thread *thread, struct batch *batch) {
    const struct batch_entry *ahead = batch->entries, *end = ahead + batch->count;
    while (ahead < end && ahead < batch->entries + FETCH_AHEAD) prefetch(ahead++);
    for (const struct batch_entry *entry = batch->entries; entry < end; entry++) {
        if (ahead < end) prefetch(ahead++);
        release(thread, entry);
    }
    thread_count(&thread->quarantined_bytes, -batch->bytes);
    batch->count = batch->bytes = 0;
}

static void enqueue(struct batch_queue *to, struct batch *batch) {
    batch->next = NULL;
    batch->previous = to->newest;
    *(to->newest ? &to->newest->next : &to->oldest) = batch;
    to->newest = batch;
    to->count++;
    to->bytes += batch->bytes;
}

static struct batch *dequeue(struct batch_queue *from, struct batch *batch) {
    ASSERT(batch->bytes <= from->bytes, "a queue counts its bytes");
    *(batch->previous ? &batch->previous->next : &from->oldest) = batch->next;
    *(batch->next ? &batch->next->previous : &from->newest) = batch->previous;
    from->count--;
    from->bytes -= batch->bytes;
    return batch;
}

static struct batch *dequeue_oldest(struct batch_queue *from) {
    return dequeue(from, from->oldest);
}

static void close_batch(struct track_thread *thread) {
    if (thread->batch) enqueue(&thread->unqueued, thread->batch);
    thread->batch = NULL;
}

static void share(struct track_thread *filler, struct batch *batch) {
    batch->filler = filler;
    batch->fillers_next = NULL;
    batch->bytes_before = bytes_ever_queued;
    bytes_ever_queued += batch->bytes;
    *(filler->oldest_queued ? &filler->newest_queued->fillers_next : &filler->oldest_queued) =
        batch;
    filler->newest_queued = batch;
    enqueue(&queue, batch);
}

static struct batch *take_oldest_of(struct track_thread *filler) {
    struct batch *batch = dequeue(&queue, filler->oldest_queued);
    filler->oldest_queued = batch->fillers_next;
    return batch;
}

/* The next batch that must leave, or NULL. A thread prefers its own batch, whose blocks are
 * likelier to be in its cache and to belong to its slabs. The newest batch always stays, so that
 * even a block as large as the quarantine is held for a while. */
static struct batch *dequeue_for(struct track_thread *thread) {
    if (visits || queue.bytes <= options.quarantine || !queue.oldest->next) return NULL;
    const struct batch *own = thread->oldest_queued;
    bool is_old = own && own->next &&
                  bytes_ever_queued - own->bytes_before >= queue.bytes - queue.bytes / OWN_SHARE;
    return take_oldest_of(is_old ? thread : queue.oldest->filler);
}

/* Moves empty batches to or from the shared spares, until the thread has `wanted` or none are left.
 * Call it under the lock. */
static void balance_spares(struct track_thread *thread, size_t wanted) {
    while (thread->spares.count > wanted) enqueue(&spares, dequeue_oldest(&thread->spares));
    while (thread->spares.count < wanted && spares.oldest)
        enqueue(&thread->spares, dequeue(&spares, spares.newest));
}

/* Queues the thread's full batches, and moves the batches that must leave the quarantine to
 * `leaving`. Returns whether it got the lock. */
static bool exchange_batches(struct track_thread *thread, struct batch_queue *leaving) {
    if (UNLIKELY(!os_lock_briefly(&lock))) {
        while (!visits && thread->unqueued.bytes > options.quarantine / UNQUEUED_SHARE)
            enqueue(leaving, dequeue_oldest(&thread->unqueued));
        return false;
    }
    while (thread->unqueued.oldest) share(thread, dequeue_oldest(&thread->unqueued));
    /* One large block can push out many batches. */
    for (struct batch *batch; (batch = dequeue_for(thread));) {
        enqueue(leaving, batch);
        if (queue.bytes <= options.quarantine + BATCH_BYTES_MAX) break;
    }
    balance_spares(thread, thread->spares_wanted + !leaving->oldest);
    os_unlock(&lock);
    return true;
}

/* Releases the blocks of every leaving batch. The thread may go idle next, so it then gives up the
 * empty batches that it does not need. */
static void release_all(struct track_thread *thread, struct batch_queue *leaving) {
    while (leaving->oldest) {
        struct batch *batch = dequeue_oldest(leaving);
        release_batch(thread, batch);
        enqueue(&thread->spares, batch);
    }
    if (thread->spares.count <= thread->spares_wanted + 2 || !os_lock_briefly(&lock)) return;
    balance_spares(thread, thread->spares_wanted + 1);
    os_unlock(&lock);
}

void quarantine_swap_batch(struct track_thread *thread) {
    struct batch_queue leaving = {0};
    close_batch(thread);
    bool had_lock = exchange_batches(thread, &leaving);
    release_all(thread, &leaving);
    choose_batch_size();
    if (thread->spares.newest) {
        thread->batch = dequeue(&thread->spares, thread->spares.newest);
        return;
    }
    thread->spares_wanted += !had_lock;
    thread->batch = shared_pool_alloc(&pool, sizeof *thread->batch, CACHE_LINE);
}

/* Leaves the block as freed and unfilled, so that it is not reported again. */
static void mark_as_reported(struct header *header) {
    if (!header_is_freed(header))
        *header = (struct header){.freed = true, .alignment_log2 = HEADER_ALIGNMENT_LOG2};
    header->filled = false;
    header_write_freed_checksum(header, header->free_site);
}

void quarantine_report_damage(struct track_thread *thread, struct error_context context) {
    while (thread->damaged_count) {
        struct header *header = thread->damaged[--thread->damaged_count];
        struct heap_error error = {0};
        struct heap_block block;
        critical_begin(thread);
        bool damaged = heap_locate(header, &block) == HEAP_BLOCK && damage_find(block, &error);
        if (damaged) mark_as_reported(header);
        critical_end(thread);
        error.context = context;
        if (damaged) error_report(&error);
    }
}

static void take_every_batch(struct batch_queue *leaving) {
    if (os_lock_unless_stalled(&lock)) {
        while (queue.oldest) enqueue(leaving, take_oldest_of(queue.oldest->filler));
        os_unlock(&lock);
    }
    EACH_TRACK_THREAD (thread) {
        if (thread != this_thread && !world_is_stopped()) continue;
        close_batch(thread);
        while (thread->unqueued.oldest) enqueue(leaving, dequeue_oldest(&thread->unqueued));
    }
}

void quarantine_drain(void) {
    guard_pages_release_samples();
    if (!quarantine_bytes() || thread_is_interrupted()) return;
    struct batch_queue leaving = {0};
    bool is_stopped = stop_the_world_in(DRAIN_ATTEMPTS);
    track_enter();
    struct track_thread *self = this_thread;
    if (!visits) take_every_batch(&leaving);
    if (is_stopped) resume_the_world();
    release_all(self, &leaving);
    track_leave();
    if (self == this_thread) quarantine_report_damage(self, (struct error_context){BY_CHECK, 0});
}

size_t quarantine_bytes(void) {
    size_t bytes = 0;
    EACH_TRACK_THREAD (thread)
        bytes += atomic_load_explicit(&thread->quarantined_bytes, memory_order_relaxed);
    /* The counts are not read at one instant. */
    return bytes > PTRDIFF_MAX ? 0 : bytes;
}

void quarantine_remember(const struct header *header) {
    if (!os_lock_briefly(&lock)) return;
    size_t index = quarantine_remembered.count++ % REMEMBERED;
    quarantine_remembered.ring[index].address = header;
    quarantine_remembered.ring[index].copy = *header;
    os_unlock(&lock);
}

const struct header *quarantine_recall(const void *pointer, struct header *copy) {
    if (os_in_locked_section() || !os_lock_unless_stalled(&lock)) return NULL;
    const struct header *address = tracker_recall(&own_tracker, (uintptr_t)pointer, copy);
    os_unlock(&lock);
    return address;
}

void quarantine_pin(void) {
    ASSERT(world_is_stopped(), "no block is being freed while the quarantine is pinned");
    visits++;
    own_visits++;
    quarantine_pinned_up_to = numbers_cut();
}

void quarantine_unpin(void) {
    stop_the_world();
    own_visits--;
    if (--visits == 0) quarantine_pinned_up_to = 0;
    bool overfull = queue.bytes > options.quarantine + BATCH_BYTES_MAX || !quarantine_limits.block;
    resume_the_world();
    if (overfull) quarantine_drain();
}

void quarantine_after_fork(void) {
    lock = (struct os_lock){0}; /* quarantine_recall takes it outside a critical section */
    visits = own_visits;
    if (!visits) quarantine_pinned_up_to = 0;
}
