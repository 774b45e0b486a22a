#include "mark.h"

#include "../common/worker.h"
#include "access.h"
#include "marker.h"
#include "table.h"

/* One worker is used for every this many live objects. With fewer objects, waking a worker takes
 * longer than the marking that it would save. */
enum { OBJECTS_FOR_EACH_MARKER = 4096 };

enum {
    /* A marker shares no fewer references than this, since the lock would cost more than it
     * saved. */
    LEAST_SHARED = 4,
    SPIN_NS = 50000, /* an idle thread spins for about as long as waking it would take */
};

struct worker {
    pthread_t thread;
    struct marker *marker; /* NULL unless the worker takes part in this collection */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned busy;
    bool stopping;
    size_t shared_count;
    struct reference shared[MARKER_INLINE_STACK];

    /* These are written under the lock, and read without it as hints that pair with nothing. `idle`
     * counts the markers that have no work, and `epoch` rises whenever `changed` is signalled. */
    atomic_uint idle;
    atomic_uint epoch;

    unsigned worker_count;
    struct worker workers[MOST_MARKERS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void signal_change(void) {
    atomic_fetch_add_explicit(&pool.epoch, 1, memory_order_relaxed);
    pthread_cond_broadcast(&pool.changed);
}

static void wait_for_change(bool spins_first) {
    unsigned seen = atomic_load_explicit(&pool.epoch, memory_order_relaxed);
    if (spins_first) {
        pthread_mutex_unlock(&pool.lock);
        uint64_t deadline = monotonic_ns() + SPIN_NS;
        while (atomic_load_explicit(&pool.epoch, memory_order_relaxed) == seen &&
               monotonic_ns() < deadline)
            continue;
        pthread_mutex_lock(&pool.lock);
    }
    if (atomic_load_explicit(&pool.epoch, memory_order_relaxed) == seen)
        pthread_cond_wait(&pool.changed, &pool.lock);
}

static void share_work(struct marker *marker) {
    if (marker->top - marker->stack < 2 * LEAST_SHARED || pthread_mutex_trylock(&pool.lock)) return;
    if (!pool.shared_count) {
        pool.shared_count = marker_split(marker, pool.shared, ARRAY_LENGTH(pool.shared));
        signal_change();
    }
    pthread_mutex_unlock(&pool.lock);
}

/* Marks until the marker's stack is empty. The caller holds the lock, which is dropped
 * meanwhile. */
static void work(struct marker *marker) {
    pool.busy++;
    atomic_fetch_sub_explicit(&pool.idle, 1, memory_order_relaxed);
    pthread_mutex_unlock(&pool.lock);
    while (marker_run(marker))
        if (atomic_load_explicit(&pool.idle, memory_order_relaxed)) share_work(marker);
    pthread_mutex_lock(&pool.lock);
    atomic_fetch_add_explicit(&pool.idle, 1, memory_order_relaxed);
    if (!--pool.busy) signal_change();
}

static void take_shared_work(struct marker *marker) {
    marker_receive(marker, pool.shared, pool.shared_count);
    pool.shared_count = 0;
    work(marker);
}

static void *run_worker(void *argument) {
    struct worker *self = argument;
    access_set_scanning(true);
    pthread_mutex_lock(&pool.lock);
    while (!pool.stopping) {
        if (self->marker && pool.shared_count)
            take_shared_work(self->marker);
        else
            wait_for_change(self->marker && pool.busy);
    }
    pthread_mutex_unlock(&pool.lock);
    return NULL;
}

static struct marker *new_marker(enum mark colour) {
    sumac_begin_internal();
    size_t bitmap_size = table_words() * sizeof(uint64_t);
    struct marker *marker =
        sumac_aligned_alloc(_Alignof(struct marker), sizeof *marker + bitmap_size);
    sumac_end_internal();
    if (marker) marker_start(marker, colour, memset(marker + 1, 0, bitmap_size));
    return marker;
}

static void merge(struct marker *marker, struct marker *main_marker) {
    for (size_t word = 0, words = table_words(); word < words; word++)
        *set_word(SET_MARKED, word) |= marker->bitmap[word];
    main_marker->deferred |= marker->deferred;
    marker_stop(marker);
    sumac_free(marker);
}

static bool add_worker(void) {
    struct worker *worker = &pool.workers[pool.worker_count];
    bool started = worker_start(&worker->thread, "sumac-marker", run_worker, worker);
    pool.worker_count += started;
    return started;
}

/* Marks everything that the main marker's stack leads to, with up to `workers` other threads, and
 * adds their marks to SET_MARKED. It uses fewer threads if memory or threads run short. */
static void mark_workers_run(struct marker *main_marker, unsigned workers) {
    struct marker *markers[MOST_MARKERS];
    unsigned count = 0;
    while (count < workers && (count < pool.worker_count || add_worker()) &&
           (markers[count] = new_marker(main_marker->colour)))
        count++;

    pthread_mutex_lock(&pool.lock);
    for (unsigned i = 0; i < count; i++) pool.workers[i].marker = markers[i];
    atomic_store_explicit(&pool.idle, count + 1, memory_order_relaxed);
    work(main_marker);
    while (pool.busy || pool.shared_count) {
        if (pool.shared_count)
            take_shared_work(main_marker);
        else
            wait_for_change(true);
    }
    for (unsigned i = 0; i < count; i++) pool.workers[i].marker = NULL;
    pthread_mutex_unlock(&pool.lock);

    while (count) merge(markers[--count], main_marker);
}

void mark_workers_stop(void) {
    pthread_mutex_lock(&pool.lock);
    pool.stopping = true;
    signal_change();
    pthread_mutex_unlock(&pool.lock);
    while (pool.worker_count) pthread_join(pool.workers[--pool.worker_count].thread, NULL);
    pool.stopping = false;
}

/* Marks from the objects that were left MARK_DEFERRED because a marker's stack could not grow. */
static void mark_deferred(struct marker *marker) {
    while (marker->deferred) {
        marker->deferred = false;
        for (size_t index = 0; set_find(SET_LIVE, &index); index++) {
            if (table_header(index)->mark != MARK_DEFERRED) continue;
            marker_add_root(marker, table_header(index));
            while (marker_run(marker)) continue;
        }
    }
}

void mark_from_roots(const struct sumac_gc_config *config) {
    static struct marker main_marker;
    marker_start(&main_marker, main_marker.colour == MARK_EVEN ? MARK_ODD : MARK_EVEN, NULL);
    access_set_scanning(true);
    for (size_t index = 0; set_find(SET_MAYBE_ROOT, &index); index++)
        if (is_root(table_header(index), config->keep_flags))
            marker_add_root(&main_marker, table_header(index));
    EACH_LINK(at, &holders) {
        marker_add_holder(&main_marker, HOLDER_OF(at)->address, HOLDER_OF(at)->layout);
    }

    mark_workers_run(&main_marker,
                     smaller(config->mark_threads - 1, table.live / OBJECTS_FOR_EACH_MARKER));
    mark_deferred(&main_marker);
    access_set_scanning(false);
    marker_stop(&main_marker);
}
