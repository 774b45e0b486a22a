#include "heap/housekeeping.h"

#include "config/options.h"
#include "heap/backend/age.h"
#include "heap/backend/prefault.h"
#include "heap/backend/spans.h"
#include "heap/heap.h"
#include "heap/local/remote.h"
#include "heap/pass.h"
#include "os/clock.h"
#include "os/elf/dynamic_loader.h"

/* Growth starts this many passes while the footprint rises by spans_tolerance. With fewer, the
 * footprint would grow further while memory lies unused in slabs and inboxes. With more, a thread
 * that is loading would spend longer in passes. */
enum { PASSES_PER_TOLERANCE = 16 };

enum {
    USUAL_INTERVAL = 512,  /* frees between looks at the clock */
    BACKLOG_INTERVAL = 16, /* with a backlog, the interval doubles from 1 up to this in each tick */
    SHORTEST_SLICE_NS = 50000,
    /* A slice lasts SHORTEST_SLICE_NS, plus 1 / TIME_SHARE (about 6%) of the time for which it has
     * been due. With a smaller share, a freed level would take seconds to go back. A larger share
     * would show in the frames. */
    TIME_SHARE = 16,
    NS_PER_MS = 1000000,
};

/* A pass that any thread may carry on. The thread that sets `taken` has the pass, and no thread
 * ever waits for it. The acquire in take_over pairs with the release in hand_over, and so passes
 * `pass` on. */
struct shared_pass {
    atomic_flag taken;
    struct pass pass;
};

static struct shared_pass timed = {.taken = ATOMIC_FLAG_INIT}, growth = {.taken = ATOMIC_FLAG_INIT};
static uint64_t timed_due_ms; /* guarded by timed.taken; 0 before the first timed pass */

/* Whoever has `timed` writes next_slice_ms, and whoever has `growth` writes growth_base. Relaxed:
 * other threads read them as hints, before they try to take the pass. */
static _Atomic uint64_t next_slice_ms;
static _Atomic size_t growth_base; /* the footprint that growth is measured from, or UNDER_WAY */
#define UNDER_WAY SIZE_MAX

static bool take_over(struct shared_pass *shared) {
    return !atomic_flag_test_and_set_explicit(&shared->taken, memory_order_acquire);
}

static void hand_over(struct shared_pass *shared) {
    atomic_flag_clear_explicit(&shared->taken, memory_order_release);
}

static bool is_under_way(const struct shared_pass *shared) {
    return shared->pass.stage != STAGE_DONE;
}

/* Works until the pass ends or the budget is spent, and for at least one step. */
static void work(struct shared_pass *shared, uint64_t budget_ns) {
    uint64_t start = os_now_ns();
    while (pass_step(&shared->pass) && os_now_ns() - start < budget_ns) continue;
}

static void work_if_due(uint64_t now_ms, uint64_t budget_ns) {
    if (!is_under_way(&timed)) {
        if (now_ms < timed_due_ms) return;
        timed_due_ms = (now_ms / pass_period_ms() + 1) * pass_period_ms();
        pass_start(&timed.pass, PASS_TIMED);
    }
    work(&timed, budget_ns);
}

/* A game that seldom calls the heap gets longer slices, so that its memory still goes back on
 * time. */
static void work_a_slice(uint64_t now_ms) {
    if (now_ms < LOAD_RELAXED(next_slice_ms) || !take_over(&timed)) return;
    uint64_t due_ms = LOAD_RELAXED(next_slice_ms) ?: now_ms;
    if (now_ms >= due_ms) {
        uint64_t late_ms = now_ms - due_ms < INT32_MAX ? now_ms - due_ms : INT32_MAX;
        work_if_due(now_ms, SHORTEST_SLICE_NS + late_ms * NS_PER_MS / TIME_SHARE);
        STORE_RELAXED(next_slice_ms, is_under_way(&timed) ? now_ms + 1 : timed_due_ms);
    }
    hand_over(&timed);
}

static void flush_own_caches(struct thread_heap *heap) {
    if (!os_try_lock(&heap->lock)) return;
    pass_flush_caches(heap);
    os_unlock(&heap->lock);
}

void housekeeping_note_growth(struct thread_heap *heap) {
    heap->has_grown = false;
    if (LOAD_RELAXED(heap->arena->wants_prefault)) background_wake();
    size_t footprint = arenas_footprint(), base = LOAD_RELAXED(growth_base);
    bool is_due =
        base == UNDER_WAY || footprint >= base + spans_tolerance(base) / PASSES_PER_TOLERANCE;
    if ((!is_due && footprint >= base) || os_in_locked_section() || !take_over(&growth)) return;
    if (is_due && !is_under_way(&growth)) {
        flush_own_caches(heap);
        pass_start(&growth.pass, PASS_GROWTH);
    }
    if (is_due) work(&growth, SHORTEST_SLICE_NS);
    STORE_RELAXED(growth_base, is_under_way(&growth) ? UNDER_WAY : footprint);
    hand_over(&growth);
}

/* A busy thread flushes its own caches once in every TICKS_PER_DELAY periods. Otherwise blocks that
 * stay at the bottom of a bin would keep their slabs for ever. */
static void flush_if_due(struct thread_heap *heap, uint64_t now_ms) {
    if (!heap->flushed_ms) heap->flushed_ms = now_ms;
    if (now_ms - heap->flushed_ms < TICKS_PER_DELAY * pass_period_ms()) return;
    heap->flushed_ms = now_ms;
    flush_own_caches(heap);
}

/* Whether much free memory is waiting to be purged. If so, and there is no background thread, the
 * game's threads look at the clock often. */
static bool has_backlog(void) {
    return options.purge_delay != OPTION_NEVER &&
           spans_free_resident() >= spans_tolerance(0) + options.reserve;
}

static NOINLINE void on_new_time(struct thread_heap *heap, uint64_t now_ms) {
    heap->ticked_ms = now_ms;
    heap->interval = USUAL_INTERVAL;
    STORE_RELAXED(heap->activity, LOAD_RELAXED(heap->activity) + 1);
    if (os_in_locked_section()) return; /* a signal handler has interrupted the heap */
    flush_if_due(heap, now_ms);
    background_unpark();
    if (background_is_running()) return;
    work_a_slice(now_ms);
    if (has_backlog()) heap->interval = 1;
}

void housekeeping_tick(struct thread_heap *heap) {
    uint64_t now_ms = os_coarse_now_ms();
    if (now_ms != heap->ticked_ms)
        on_new_time(heap, now_ms);
    else if (heap->interval < BACKLOG_INTERVAL)
        heap->interval *= 2;
    thread_heap_set_countdown(heap, heap->interval - 1);
}

void housekeeping_tick_for(const void *caller, struct thread_heap *heap) {
    if (!os_must_keep_vectors(caller)) housekeeping_tick(heap);
}

/* This free may be the last of a level, and the game's next calls may be far apart. So with a
 * backlog, the thread looks at the clock on its very next free. */
void housekeeping_note_release(struct thread_heap *heap, int frees) {
    if (!heap) {
        background_unpark();
        return;
    }
    housekeeping_count(heap, frees);
    if (background_is_running() || !has_backlog()) return;
    heap->interval = 1;
    thread_heap_set_countdown(heap, 0);
}

void heap_housekeep(uint64_t budget_ns) {
    if (!take_over(&timed)) return;
    uint64_t now_ms = os_coarse_now_ms();
    work_if_due(now_ms, budget_ns);
    STORE_RELAXED(next_slice_ms, now_ms + LONGEST_PERIOD_MS); /* no slices meanwhile */
    hand_over(&timed);
}

struct background_plan heap_background_step(void) {
    bool prefaulted = false;
    EACH_ARENA(arena) {
        if (background_is_running() && LOAD_RELAXED(arena->wants_prefault))
            prefaulted |= prefault_ahead(arena);
    }
    if (!take_over(&timed))
        return (struct background_plan){prefaulted ? 0 : pass_period_ms(), false};
    uint64_t now_ms = os_coarse_now_ms();
    work_if_due(now_ms, SHORTEST_SLICE_NS);
    STORE_RELAXED(next_slice_ms, 0); /* if this thread ends, the next slice is not a late one */
    struct background_plan plan = {0};
    /* The coarse clock lags, so a nap is a little longer than it says. */
    if (!prefaulted && !is_under_way(&timed))
        plan = (struct background_plan){timed_due_ms - now_ms + COARSE_CLOCK_MS,
                                        !timed.pass.unsettled};
    hand_over(&timed);
    return plan;
}

static void collect(struct thread_heap *heap) {
    if (heap == &no_heap || !thread_heap_try_lock(heap, true)) return;
    pass_flush_caches(heap);
    remote_collect(heap, SIZE_MAX);
    os_unlock(&heap->lock);
}

void heap_collect_thread(void) {
    for (int partition = 0; partition < PARTITION_COUNT; partition++)
        collect(heap_thread.own[partition]);
    if (heap_thread.own[PARTITION_PLAIN]->lodgers == &no_lodgers) return;
    EACH_THREAD_HEAP (heap) {
        if (heap->host && thread_heap_is_own(heap)) collect(heap);
    }
}

bool heap_trim(void) {
    struct pass pass;
    pass_start(&pass, PASS_TRIM);
    while (pass_step(&pass)) continue;
    return pass.purged;
}

void heap_expect_threads(void) {
    steal_prepare();
}

uint64_t heap_purge_backlog_ms(void) {
    return has_backlog() ? 3 * TICKS_PER_DELAY * (age_tick_ms() + COARSE_CLOCK_MS) : 0;
}

/* Another thread may have been in the middle of a step. */
void housekeeping_after_fork(void) {
    timed.pass.stage = growth.pass.stage = STAGE_DONE;
    hand_over(&timed);
    hand_over(&growth);
}
