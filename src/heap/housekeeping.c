/* A round visits every thread heap and then every page. It purges what was free in the last round
 * and has not been used since, and the next starts purge_delay after it ends. So memory goes back
 * one to two delays after it was freed. */
#include "heap/housekeeping.h"

#include "heap/free_spans.h"
#include "heap/heap.h"
#include "heap/purge.h"
#include "heap/remote.h"
#include "heap/small.h"
#include "heap/span_cache.h"
#include "heap/supply.h"
#include "os/clock.h"
#include "os/options.h"

enum {
    TICK_FREES = 512,
    TICK_FREES_IN_ROUND = 64,
    SLICE_NS = 50000,  /* a slice starts no step after this long */
    REST_FACTOR = 32,  /* and is followed by this many times its length without one */
    HOLD_OFF_MS = 250, /* no slices for this long after the game has done the housekeeping */
    SLABS_PER_STEP = 32,
    NS_PER_MS = 1000000,
};

static struct os_lock lock;
static struct thread_heap *next_heap; /* the round's place: first among the heaps, */
static char *next_page;               /* then among the pages */
static uint64_t next_round_ms;

/* Relaxed, all three: hints that a tick reads before it tries the lock. */
static _Atomic bool in_round;
static _Atomic uint64_t next_slice_ms;
static _Atomic uint64_t rounds;

#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define POKE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

static struct span *next_slab(struct thread_heap *heap) {
    while (!heap->sweep_next && heap->sweep_class < CLASS_COUNT)
        heap->sweep_next = heap->classes[heap->sweep_class++].slabs;
    struct span *slab = heap->sweep_next;
    if (slab)
        heap->sweep_next = slab->next == heap->classes[slab->size_class].slabs ? NULL : slab->next;
    return slab;
}

/* Does a little of a locked heap, and returns whether there is more to do. */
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
        if (slab->rest == SLAB_BUSY)
            slab->rest = SLAB_RESTING;
        else if (slab->rest == SLAB_RESTING && purge_slab(slab))
            break;
    }
    return true;
}

static void step_through_heaps(void) {
    struct thread_heap *heap = next_heap;
    if (!os_try_lock(&heap->lock)) return; /* its thread may be in a long fault */
    bool more = sweep_heap(heap);
    os_unlock(&heap->lock);
    if (more) return;
    thread_heap_check_tenant(heap);
    next_heap = heap->next;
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
    POKE(rounds, PEEK(rounds) + 1);
    POKE(in_round, true);
}

static void step(void) {
    if (next_heap) {
        step_through_heaps();
    } else if (!step_through_pages()) {
        POKE(in_round, false);
        next_round_ms = os_coarse_now_ms() + options.purge_delay;
    }
}

/* Works until the round ends or the budget is spent, and returns how long that took. */
static uint64_t work(uint64_t now_ms, uint64_t budget_ns) {
    /* A program that ends within one delay does no round at all. */
    if (!next_round_ms) next_round_ms = now_ms + options.purge_delay;
    if (!PEEK(in_round) && now_ms < next_round_ms) return 0;
    if (!PEEK(in_round)) start_round();
    uint64_t start = os_now_ns(), spent;
    do {
        step(); /* even on no budget, or such a game would never purge */
        spent = os_now_ns() - start;
    } while (PEEK(in_round) && spent < budget_ns);
    return spent;
}

/* Blocks left in a bin would keep their slabs for ever. */
static void flush_once_a_round(struct thread_heap *heap) {
    if (heap->flushed_round == PEEK(rounds)) return;
    heap->flushed_round = PEEK(rounds);
    os_lock(&heap->lock);
    small_flush_all(heap);
    os_unlock(&heap->lock);
}

void housekeeping_tick(struct thread_heap *heap) {
    heap->countdown = PEEK(in_round) ? TICK_FREES_IN_ROUND : TICK_FREES;
    heap->ticks++;
    if (options.purge_delay == OPTION_NEVER) return;
    flush_once_a_round(heap);
    uint64_t now = os_coarse_now_ms();
    if (now < PEEK(next_slice_ms) || !os_try_lock(&lock)) return;
    uint64_t rest = work(now, SLICE_NS) * REST_FACTOR / NS_PER_MS + 1;
    POKE(next_slice_ms, PEEK(in_round) ? now + min_size(rest, HOLD_OFF_MS) : next_round_ms);
    os_unlock(&lock);
}

void heap_housekeep(uint64_t budget_ns) {
    if (options.purge_delay == OPTION_NEVER || !os_try_lock(&lock)) return;
    uint64_t now = os_coarse_now_ms();
    work(now, budget_ns);
    POKE(next_slice_ms, now + HOLD_OFF_MS);
    os_unlock(&lock);
}

void housekeeping_lock(void) {
    os_lock(&lock);
}

void housekeeping_unlock(void) {
    os_unlock(&lock);
}
