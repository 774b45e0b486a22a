#include "collector.h"

#include "../common/base.h"
#include "../common/frame_stages.h"
#include "../common/worker.h"
#include "access.h"
#include "mark.h"
#include "sweep.h"
#include "table.h"

enum { MOST_DEFAULT_MARKERS = 8, MOST_FRAMES_DELAYED = 10 };

/* Only for the collector's thread. */
static struct {
    struct sumac_gc_config config; /* valid once mark_threads is not 0 */
    uint64_t last_collection;      /* when it ended, or the time of the first frame */
    unsigned frames_delayed;
    bool is_sweeping;
} collector;

/* A request and the statistics publish no other data, so these pair with nothing. */
static atomic_bool requested;
static _Atomic uint64_t collections, last_mark_ns, last_sweep_ns;

static struct sumac_gc_config default_config(void) {
    size_t count = worker_processor_count() ?: MOST_DEFAULT_MARKERS;
    return (struct sumac_gc_config){
        .interval_ns = 60000000000u,
        .sweep_budget_ns = 2000000,
        .mark_threads = smaller(count, MOST_DEFAULT_MARKERS),
        .keep_flags = UINT16_MAX,
    };
}

static const struct sumac_gc_config *settings(void) {
    if (!collector.config.mark_threads) collector.config = default_config();
    return &collector.config;
}

uint16_t collector_keep_flags(void) {
    return settings()->keep_flags;
}

void sumac_gc_get_config(struct sumac_gc_config *config, size_t size) {
    bool allowed = access_check(ACCESS_OWNER, __func__);
    versioned_write(config, size, allowed ? settings() : NULL, sizeof *config);
}

bool sumac_gc_set_config(const struct sumac_gc_config *config, size_t size) {
    struct sumac_gc_config wanted;
    if (!access_check(ACCESS_OWNER, __func__)) return false;
    if (!config || size <= offsetof(struct sumac_gc_config, free_in_background) ||
        !versioned_read(&wanted, sizeof wanted, config, size)) {
        MISUSE("sumac_gc_set_config: pass a configuration and sizeof *config; one with more "
               "fields needs a later libsumac-engine");
        return false;
    }
    if (!wanted.mark_threads || wanted.mark_threads > MOST_MARKERS) {
        MISUSE("sumac_gc_set_config: mark_threads is %u, not from 1 to %d; start from what "
               "sumac_gc_get_config gives",
               wanted.mark_threads, MOST_MARKERS);
        return false;
    }
    collector.config = wanted;
    return true;
}

/* The caller has stopped the world, and this function resumes it. */
static size_t collect(void) {
    uint64_t start = monotonic_ns();
    atomic_store_explicit(&requested, false, memory_order_relaxed);
    mark_from_roots(settings());
    size_t dead = sweep_queue_unmarked();
    access_resume_world();
    collector.frames_delayed = 0;
    collector.last_collection = monotonic_ns();
    atomic_store_explicit(&last_mark_ns, collector.last_collection - start, memory_order_relaxed);
    atomic_fetch_add_explicit(&collections, 1, memory_order_relaxed);
    return dead;
}

static bool sweep(uint64_t budget_ns) {
    if (sweep_is_done()) return true;
    uint64_t start = monotonic_ns();
    collector.is_sweeping = true;
    bool is_done = sweep_run(budget_ns, settings()->free_in_background);
    collector.is_sweeping = false;
    atomic_store_explicit(&last_sweep_ns, monotonic_ns() - start, memory_order_relaxed);
    return is_done;
}

/* A timed collection waits for the sweep, because a steady supply of dead objects would keep the
 * sweep from ever freeing any. */
static bool is_collection_due(void) {
    uint64_t now = monotonic_ns();
    if (!collector.last_collection) collector.last_collection = now;
    return atomic_load_explicit(&requested, memory_order_relaxed) ||
           (sweep_is_done() && now - collector.last_collection >= settings()->interval_ns);
}

static void end_frame(void) {
    /* The collector may have no owner yet, if guarded threads have made all its objects. This
     * thread then becomes the owner. */
    if (!table_words() || !access_try_own() || collector.is_sweeping || access_is_scanning())
        return;
    if (is_collection_due()) {
        if (access_stop_world(collector.frames_delayed >= MOST_FRAMES_DELAYED))
            collect();
        else
            collector.frames_delayed++;
    }
    sweep(settings()->sweep_budget_ns);
}

void collector_start(void) {
    static atomic_bool started; /* pairs with nothing: starting twice is harmless */
    if (atomic_load_explicit(&started, memory_order_relaxed)) return;
    frame_stage_set(FRAME_STAGE_COLLECTOR, end_frame);
    atomic_store_explicit(&started, true, memory_order_relaxed);
}

void sumac_gc_request(void) {
    atomic_store_explicit(&requested, true, memory_order_relaxed);
}

bool collector_stop_world(const char *call) {
    if (!access_check(ACCESS_OWNER, call)) return false;
    if (access_stop_world(true)) return true;
    MISUSE("%s: called between sumac_gc_enter and sumac_gc_leave, which hold collections off",
           call);
    return false;
}

static bool is_outside_destruction(const char *call) {
    if (!access_check(ACCESS_OWNER, call)) return false;
    if (collector.is_sweeping)
        MISUSE("%s: called while an object is being destroyed; use sumac_gc_request", call);
    return !collector.is_sweeping;
}

size_t sumac_gc_collect(void) {
    return is_outside_destruction(__func__) && collector_stop_world(__func__) ? collect() : 0;
}

bool sumac_gc_sweep(uint64_t budget_ns) {
    return is_outside_destruction(__func__) && sweep(budget_ns) && !background_free_backlog();
}

/* Destructors may create objects, so this repeats until there are none. */
void sumac_gc_shutdown(void) {
    if (!is_outside_destruction(__func__)) return;
    for (bool is_empty = false; !is_empty;) {
        if (!collector_stop_world(__func__)) return;
        is_empty = !sweep_queue_unmarked() && sweep_is_done();
        if (is_empty) table_clear();
        access_resume_world();
        while (!sweep(SUMAC_GC_UNLIMITED)) nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    background_free_stop();
    mark_workers_stop();
    for (struct link *at; (at = list_pop(&holders));) sumac_free(HOLDER_OF(at));
    memset(&collector, 0, sizeof collector);
    atomic_store_explicit(&requested, false, memory_order_relaxed);
    access_give_up_ownership();
}

void sumac_gc_get_stats(struct sumac_gc_stats *stats, size_t size) {
    struct sumac_gc_stats all = {0};
    if (access_check(ACCESS_GUARDED, __func__)) {
        pthread_mutex_lock(&table.lock);
        all.live = table.live;
        all.dying = table.used - table.live;
        pthread_mutex_unlock(&table.lock);
        all.dying += background_free_backlog();
        all.collections = atomic_load_explicit(&collections, memory_order_relaxed);
        all.last_mark_ns = atomic_load_explicit(&last_mark_ns, memory_order_relaxed);
        all.last_sweep_ns = atomic_load_explicit(&last_sweep_ns, memory_order_relaxed);
    }
    versioned_write(stats, size, &all, sizeof all);
}
