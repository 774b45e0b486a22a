/* Once in each tick (see backend/age.h), a pass visits every thread heap and then every arena. It
 * takes the caches of threads that have been idle for two ticks, and purges the free memory, in
 * slabs and in spans, that has waited long enough. A busy thread empties its own caches. */
#include "heap/housekeeping.h"

#include "config/options.h"
#include "heap/backend/age.h"
#include "heap/backend/page.h"
#include "heap/backend/prefault.h"
#include "heap/backend/purge.h"
#include "heap/heap.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/steal.h"
#include "heap/local/supply/reclaim.h"
#include "heap/local/supply/span_cache.h"
#include "os/clock.h"
#include "os/elf/dynamic_loader.h"

/* With this much to purge and no background thread, the game's threads look at the clock often. */
#define BACKLOG (16 * MB)

enum {
    USUAL_INTERVAL = 512,  /* frees between looks at the clock */
    BACKLOG_INTERVAL = 16, /* at most; it starts from 1 whenever the clock has moved */
    SHORTEST_SLICE_NS = 50000,
    TIME_SHARE = 32,     /* a slice takes one part in this many of the time since the last, */
    LATE_TIME_SHARE = 8, /* or in this many once the pass has taken longer than a tick */
    HOLD_OFF_MS = 250,   /* no slices for this long after the game has done the housekeeping */
    SHORTEST_PERIOD_MS = 4,
    IDLE_NAP_MS = 1000,
    IDLE_TICKS = 2,
    SWEEP_TICKS = 2, /* how often the slabs are visited */
    SLABS_PER_STEP = 32,
    NS_PER_MS = 1000000,
};

/* Whoever sets this does the housekeeping; nobody ever waits for it. Its acquire and release hand
 * over `pass`, and housekeeping's fields in the thread heaps. */
static atomic_flag taken = ATOMIC_FLAG_INIT;

static struct {
    bool under_way;
    uint64_t started_ms, due_ms, last_slice_ms;
    unsigned ticks;       /* since the pass before */
    unsigned sweep_ticks; /* since the slabs were last visited */
    bool unsettled;       /* it has seen something that will need another pass */

    struct thread_heap *heap; /* the next one; NULL once it has gone on to the arenas */
    bool sweeping;            /* that heap's slabs */
    struct steal steal;
    struct purge_pass purge;
} pass;

/* Relaxed: a hint that a tick reads before it tries to take over. */
static _Atomic uint64_t next_slice_ms;

static bool take_over(void) {
    return !atomic_flag_test_and_set_explicit(&taken, memory_order_acquire);
}

static void hand_over(void) {
    atomic_flag_clear_explicit(&taken, memory_order_release);
}

static uint64_t period_ms(void) {
    uint64_t tick_ms = age_tick_ms();
    return tick_ms > SHORTEST_PERIOD_MS ? tick_ms : SHORTEST_PERIOD_MS;
}

static struct span *next_slab(struct thread_heap *heap) {
    while (!heap->sweep_next && heap->sweep_class < CLASS_COUNT)
        heap->sweep_next = heap->classes[heap->sweep_class++].slabs;
    struct span *slab = heap->sweep_next;
    if (slab)
        heap->sweep_next = slab->next == heap->classes[slab->size_class].slabs ? NULL : slab->next;
    return slab;
}

/* Ages a few slabs of a locked heap, or purges one. Returns whether there are more. A slab has been
 * idle for up to SWEEP_TICKS by the time that it is first seen, so it waits that much less. */
static bool sweep_slabs(struct thread_heap *heap) {
    unsigned wait = age_wait_ticks();
    for (int i = 0; i < SLABS_PER_STEP; i++) {
        struct span *slab = next_slab(heap);
        if (!slab) return false;
        if (slab->age == SLAB_PURGED) continue;
        unsigned idle = slab->age == SLAB_ACTIVE ? 0 : slab->age - 1 + pass.sweep_ticks;
        if (idle + SWEEP_TICKS < wait || slab->age == SLAB_ACTIVE) {
            slab->age = (uint8_t)(idle + 1);
            STORE_RELAXED(heap->slabs_changed, true);
        } else if (reclaim_slab_pages(heap, slab)) {
            break;
        }
    }
    return true;
}

/* Whether the heap's caches are due to be taken. */
static bool note_activity(struct thread_heap *heap) {
    unsigned activity = LOAD_RELAXED(heap->activity);
    if (activity != heap->seen_activity) {
        heap->seen_activity = activity;
        heap->idle_ticks = 0;
        heap->settled = false;
    } else if (!heap->settled) {
        heap->idle_ticks += pass.ticks;
    }
    return !heap->settled && heap->idle_ticks >= IDLE_TICKS;
}

/* Does one step on a heap that is not being swept yet, and returns whether there is more. */
static bool visit_heap(struct thread_heap *heap) {
    bool is_idle = note_activity(heap);
    bool sweeps = pass.sweep_ticks >= SWEEP_TICKS && LOAD_RELAXED(heap->slabs_changed);
    if (!is_idle && !sweeps && !LOAD_RELAXED(heap->inbox)) return false;
    if (is_idle) thread_heap_check_owner(heap);
    if (!os_try_lock(&heap->lock)) return false;
    bool more = remote_collect(heap, SLABS_PER_STEP), is_full = false;
    if (!more && (is_idle || heap->abandoned)) {
        reclaim_from(heap);
        is_full = !heap->abandoned && steal_begin(&pass.steal, heap);
        heap->settled = true;
    }
    if (!more && sweeps) {
        STORE_RELAXED(heap->slabs_changed, false);
        heap->sweep_class = 0;
        heap->sweep_next = NULL;
        more = pass.sweeping = true;
    }
    os_unlock(&heap->lock);
    if (is_full) steal_finish(&pass.steal, false);
    return more;
}

static bool sweep_heap(struct thread_heap *heap) {
    if (!os_lock_briefly(&heap->lock)) {
        STORE_RELAXED(heap->slabs_changed, true);
        return false;
    }
    bool more = sweep_slabs(heap);
    os_unlock(&heap->lock);
    return more;
}

static void start_arena(struct arena *arena) {
    while (arena < arenas_end() && !LOAD_RELAXED(arena->purge_due)) arena++;
    pass.under_way = arena < arenas_end();
    if (pass.under_way) pass.purge = purge_pass_start(arena, true);
}

static void step_through_heaps(void) {
    struct thread_heap *heap = pass.heap;
    if (pass.sweeping ? sweep_heap(heap) : visit_heap(heap)) return;
    pass.unsettled |=
        !heap->settled || LOAD_RELAXED(heap->slabs_changed) || LOAD_RELAXED(heap->inbox);
    pass.sweeping = false;
    if ((pass.heap = thread_heap_next(heap))) return;
    pass.unsettled |= pass.steal.count > 0;
    steal_finish(&pass.steal, false);
    start_arena(arenas);
}

static void step_through_arenas(void) {
    if (purge_step(&pass.purge)) return;
    if (pass.purge.purged) pages_unmap_free(pass.purge.arena, true);
    pass.unsettled |= LOAD_RELAXED(pass.purge.arena->purge_due);
    start_arena(pass.purge.arena + 1);
}

/* Starts a pass if one is due, and returns whether one is under way. */
static bool has_work(uint64_t now_ms) {
    if (pass.under_way) return true;
    if (pass.due_ms && now_ms < pass.due_ms) return false;
    bool is_first = !pass.due_ms;
    uint64_t ticks = now_ms / period_ms() - pass.started_ms / period_ms();
    pass.started_ms = now_ms;
    pass.due_ms = (now_ms / period_ms() + 1) * period_ms();
    if (is_first) {
        pass.unsettled = true;
        return false;
    }
    pass.ticks = ticks < UINT8_MAX ? (unsigned)ticks : UINT8_MAX;
    pass.sweep_ticks = (pass.sweep_ticks >= SWEEP_TICKS ? 0 : pass.sweep_ticks) + pass.ticks;
    pass.unsettled = false;
    pass.under_way = true;
    if (!(pass.heap = thread_heap_first())) start_arena(arenas);
    return pass.under_way;
}

/* Works until the pass ends or the budget is spent, and for at least one step. */
static void work(uint64_t now_ms, uint64_t budget_ns) {
    if (!has_work(now_ms)) return;
    uint64_t start = os_now_ns();
    do (pass.heap ? step_through_heaps : step_through_arenas)();
    while (pass.under_way && os_now_ns() - start < budget_ns);
}

/* A game that seldom calls the heap gets longer slices, so that age still decides. */
static void work_a_slice(uint64_t now_ms) {
    if (now_ms < LOAD_RELAXED(next_slice_ms) || !take_over()) return;
    bool late = now_ms - pass.started_ms > period_ms() * (pass.under_way ? 1 : 2);
    uint64_t gap_ms = now_ms - pass.last_slice_ms;
    uint64_t share = (gap_ms < INT32_MAX ? gap_ms : INT32_MAX) * NS_PER_MS /
                     (late ? LATE_TIME_SHARE : TIME_SHARE);
    if (!pass.under_way && !late) share = 0;
    work(now_ms, share > SHORTEST_SLICE_NS ? share : SHORTEST_SLICE_NS);
    pass.last_slice_ms = now_ms;
    STORE_RELAXED(next_slice_ms, pass.under_way ? now_ms + 1 : pass.due_ms);
    hand_over();
}

/* Blocks that stay at the bottom of a bin would keep their slabs for ever. */
static void flush_if_due(struct thread_heap *heap, uint64_t now_ms) {
    if (!heap->flushed_ms) heap->flushed_ms = now_ms;
    if (now_ms - heap->flushed_ms < TICKS_PER_DELAY * period_ms() || !os_try_lock(&heap->lock))
        return;
    heap->flushed_ms = now_ms;
    bins_flush_all(heap);
    os_unlock(&heap->lock);
    span_cache_flush(heap);
}

static bool has_backlog(void) {
    return options.purge_delay != OPTION_NEVER && arenas_dirty() >= BACKLOG + options.reserve;
}

static NOINLINE void on_new_time(struct thread_heap *heap, uint64_t now_ms) {
    heap->ticked_ms = now_ms;
    heap->interval = USUAL_INTERVAL;
    STORE_RELAXED(heap->activity, LOAD_RELAXED(heap->activity) + 1);
    /* A signal handler may have interrupted the heap. */
    if (options.purge_delay == OPTION_NEVER || os_in_locked_section()) return;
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

/* This may be the last of a level, and the game's next calls may be far apart. */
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
    if (options.purge_delay == OPTION_NEVER || !take_over()) return;
    uint64_t now_ms = os_coarse_now_ms();
    work(now_ms, budget_ns);
    pass.last_slice_ms = now_ms + HOLD_OFF_MS;
    STORE_RELAXED(next_slice_ms, pass.last_slice_ms);
    hand_over();
}

struct background_plan heap_background_step(void) {
    bool prefaulted = false;
    EACH_ARENA(arena) {
        if (background_is_running() && LOAD_RELAXED(arena->wants_prefault))
            prefaulted |= prefault_ahead(arena);
    }
    if (options.purge_delay == OPTION_NEVER)
        return (struct background_plan){prefaulted ? 0 : IDLE_NAP_MS, !prefaulted};
    if (!take_over()) return (struct background_plan){prefaulted ? 0 : period_ms(), false};
    uint64_t now_ms = os_coarse_now_ms();
    work(now_ms, SHORTEST_SLICE_NS);
    struct background_plan plan = {0};
    if (!prefaulted && !pass.under_way)
        plan = (struct background_plan){pass.due_ms - now_ms + SHORTEST_PERIOD_MS, !pass.unsettled};
    hand_over();
    return plan;
}

void heap_expect_threads(void) {
    steal_prepare();
}

uint64_t heap_purge_backlog_ms(void) {
    return has_backlog() ? 3 * TICKS_PER_DELAY * period_ms() : 0;
}

/* Another thread may have been in the middle of a pass. */
void housekeeping_after_fork(void) {
    pass.under_way = pass.sweeping = false;
    pass.steal.count = 0;
    hand_over();
}
