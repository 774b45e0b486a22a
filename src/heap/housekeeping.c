/* A round visits every thread heap and then every page. It purges what was free in the last round
 * and has not been used since, and the next starts purge_delay after it ends. So memory goes back
 * one to two delays after it was freed. */
#include "heap/housekeeping.h"

#include "config/options.h"
#include "heap/backend/free_spans.h"
#include "heap/backend/purge.h"
#include "heap/heap.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/supply.h"
#include "os/clock.h"

enum {
    TICK_FREES = 512,
    TICK_FREES_IN_ROUND = 64,
    SLICE_NS = 50000,  /* a slice of work ends after the step that passes this */
    PAUSE_FACTOR = 32, /* the pause after a slice is this many times as long */
    HOLD_OFF_MS = 250, /* no slices for this long after the game has done the housekeeping */
    SLABS_PER_STEP = 32,
    NS_PER_MS = 1000000,
};

static struct os_lock lock;
static struct thread_heap *next_heap; /* a round visits the heaps first, */
static char *next_page;               /* and then the pages */
static uint64_t next_round_ms;

/* Relaxed, all three: hints that a tick reads before it tries the lock. */
static _Atomic bool in_round;
static _Atomic uint64_t next_slice_ms;
static _Atomic uint64_t rounds;

#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

static struct span *next_slab(struct thread_heap *heap) {
    while (!heap->sweep_next && heap->sweep_class < CLASS_COUNT)
        heap->sweep_next = heap->classes[heap->sweep_class++].slabs;
    struct span *slab = heap->sweep_next;
    if (slab)
        heap->sweep_next = slab->next == heap->classes[slab->size_class].slabs ? NULL : slab->next;
    return slab;
}

/* Does one step of work on a locked heap, and returns whether there is more to do. */
static bool sweep_heap(struct thread_heap *heap) {
    if (heap->sweep_class == 0) {
        if (remote_collect(heap, SLABS_PER_STEP)) return true;
        supply_reclaim(heap);
    }
    for (int i = 0; i < SLABS_PER_STEP; i++) {
        struct span *slab = next_slab(heap);
        if (!slab) {
            heap->sweep_class = 0;
            return false;
        }
        if (slab->age == SLAB_ACTIVE)
            slab->age = SLAB_IDLE;
        else if (slab->age == SLAB_IDLE && purge_slab(slab))
            break;
    }
    return true;
}

static void step_through_heaps(void) {
    struct thread_heap *heap = next_heap;
    if (!os_try_lock(&heap->lock)) return; /* its owner may be in a long page fault */
    bool more = sweep_heap(heap);
    os_unlock(&heap->lock);
    if (more) return;
    thread_heap_check_owner(heap);
    next_heap = thread_heap_next(heap);
}

static bool step_through_pages(void) {
    os_lock(&tree_lock);
    struct page *page = page_at_or_after(next_page);
    if (page) {
        char *end = page_end(page);
        if (!purge_aged(page)) next_page = end;
    }
    os_unlock(&tree_lock);
    return page;
}

static void start_round(void) {
    next_heap = thread_heap_first();
    next_page = NULL;
    STORE(rounds, LOAD(rounds) + 1);
    STORE(in_round, true);
}

static void step(void) {
    if (next_heap) {
        step_through_heaps();
    } else if (!step_through_pages()) {
        STORE(in_round, false);
        next_round_ms = os_coarse_now_ms() + options.purge_delay;
    }
}

/* Works until the round ends or the budget is spent, and returns how long that took. */
static uint64_t work(uint64_t now_ms, uint64_t budget_ns) {
    /* A program that ends within one delay does no round at all. */
    if (!next_round_ms) next_round_ms = now_ms + options.purge_delay;
    if (!LOAD(in_round) && now_ms < next_round_ms) return 0;
    if (!LOAD(in_round)) start_round();
    uint64_t start = os_now_ns(), spent;
    do {
        step(); /* at least once, or a game with a tiny budget would never purge */
        spent = os_now_ns() - start;
    } while (LOAD(in_round) && spent < budget_ns);
    return spent;
}

/* Blocks left in a bin would keep their slabs for ever. */
static void flush_once_a_round(struct thread_heap *heap) {
    if (heap->flushed_round == LOAD(rounds)) return;
    heap->flushed_round = LOAD(rounds);
    os_lock(&heap->lock);
    bins_flush_all(heap);
    os_unlock(&heap->lock);
}

void housekeeping_tick(struct thread_heap *heap) {
    heap->countdown = LOAD(in_round) ? TICK_FREES_IN_ROUND : TICK_FREES;
    heap->ticks++;
    if (options.purge_delay == OPTION_NEVER) return;
    flush_once_a_round(heap);
    uint64_t now = os_coarse_now_ms();
    if (now < LOAD(next_slice_ms) || !os_try_lock(&lock)) return;
    uint64_t pause = work(now, SLICE_NS) * PAUSE_FACTOR / NS_PER_MS + 1;
    STORE(next_slice_ms, LOAD(in_round) ? now + min_size(pause, HOLD_OFF_MS) : next_round_ms);
    os_unlock(&lock);
}

void heap_housekeep(uint64_t budget_ns) {
    if (options.purge_delay == OPTION_NEVER || !os_try_lock(&lock)) return;
    uint64_t now = os_coarse_now_ms();
    work(now, budget_ns);
    STORE(next_slice_ms, now + HOLD_OFF_MS);
    os_unlock(&lock);
}

void housekeeping_lock(void) {
    os_lock(&lock);
}

void housekeeping_unlock(void) {
    os_unlock(&lock);
}
