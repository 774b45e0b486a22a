#include "heap/pass.h"

#include "config/options.h"
#include "heap/backend/age.h"
#include "heap/backend/page.h"
#include "heap/local/bins.h"
#include "heap/local/remote.h"
#include "heap/local/slab.h"
#include "heap/local/span_cache.h"
#include "os/clock.h"

/* A thread or a slab is idle once it has been quiet for this many periods. With fewer, a pass would
 * take from those that are used now and then. With more, a freed level would go back late. */
enum { IDLE_PERIODS = 2 };

uint64_t pass_period_ms(void) {
    uint64_t tick_ms = age_tick_ms();
    return tick_ms < COARSE_CLOCK_MS     ? COARSE_CLOCK_MS
           : tick_ms > LONGEST_PERIOD_MS ? LONGEST_PERIOD_MS
                                         : tick_ms;
}

void pass_flush_caches(struct thread_heap *heap) {
    bins_flush_all(heap);
    span_cache_flush(heap);
}

static bool lock_heap(struct pass *pass) {
    bool locked = thread_heap_try_lock(pass->heap, pass->cause == PASS_TRIM);
    pass->unsettled |= !locked;
    return locked;
}

static bool is_idle(struct thread_heap *heap) {
    unsigned activity = LOAD_RELAXED(heap->activity);
    uint64_t now_ms = os_coarse_now_ms();
    if (activity != heap->seen_activity) {
        heap->seen_activity = activity;
        heap->quiet_since_ms = now_ms;
        heap->emptied = false;
    }
    return now_ms - heap->quiet_since_ms >= IDLE_PERIODS * pass_period_ms();
}

static void take_caches(struct pass *pass, struct thread_heap *heap) {
    if (pass->cause == PASS_TIMED) {
        bool is_due = is_idle(heap) && !heap->emptied;
        pass->unsettled |= !heap->emptied;
        if (!is_due) return;
    }
    thread_heap_check_owner(heap);
    if (!lock_heap(pass)) return;
    /* This forwards slabs that have changed owner, in time for the next stage. */
    if (pass->cause == PASS_TRIM) remote_collect(heap, SIZE_MAX);
    bool is_full = false;
    if (thread_heap_is_abandoned(heap) || thread_heap_is_own(heap)) {
        pass_flush_caches(heap);
    } else {
        span_cache_flush(heap);
        is_full = steal_begin(&pass->steal, heap);
    }
    STORE_RELAXED(heap->wants_visit, true);
    os_unlock(&heap->lock);
    if (pass->cause == PASS_TIMED) heap->emptied = true;
    if (is_full) steal_finish(&pass->steal, pass->cause == PASS_TRIM);
}

/* Growth spares the slab that a lodger is filling. Otherwise each new slab of a heap that is being
 * loaded would be cut short. The heap would then need several times as many descriptors, which are
 * never unmapped. */
static bool is_being_filled(const struct thread_heap *heap, const struct span *slab) {
    return heap->host && heap->classes[slab->size_class].open.front == slab;
}

static bool slab_is_due(const struct pass *pass, const struct thread_heap *heap,
                        struct span *slab) {
    if (pass->cause == PASS_TRIM || !slab->available) return true;
    if (pass->cause == PASS_GROWTH)
        return slab->available >= slab->usable / 2 && !is_being_filled(heap, slab);
    return slab->age == IDLE_PERIODS || ++slab->age == IDLE_PERIODS;
}

/* Returns the arena that could not take a hole, or NULL. */
static struct arena *cut_some_slabs(struct pass *pass, struct thread_heap *heap) {
    for (int i = 0; i < SPANS_PER_STEP && pass->slabs_left && heap->changed.front; i++) {
        struct span *slab = heap->changed.front;
        if (!slab_is_due(pass, heap, slab))
            slabs_rotate_changed(heap);
        else if (!slab_cut_holes(heap, slab))
            return slab->page->arena;
        pass->slabs_left--;
    }
    if (!heap->changed.front) pass->slabs_left = 0;
    return NULL;
}

static bool restock(struct pass *pass, struct arena *arena) {
    if (!arena_try_lock(arena, pass->cause == PASS_TRIM)) return false;
    bool is_stocked = arena_stock(arena);
    arena_unlock(arena);
    return is_stocked;
}

/* Returns whether it has finished with this thread heap. It takes the inbox only once, or busy
 * senders could keep the pass here for ever. */
static bool collect_some_slabs(struct pass *pass, struct thread_heap *heap) {
    if (!pass->has_inbox && !heap->pending) {
        if (thread_heap_is_abandoned(heap)) pass_flush_caches(heap);
        remote_take_inbox(heap);
        pass->has_inbox = true;
    }
    remote_collect_pending(heap, SPANS_PER_STEP);
    if (!pass->has_inbox || heap->pending) return false;
    if (thread_heap_is_abandoned(heap)) slabs_abandon(heap);
    bool is_wanted = pass->cause == PASS_TRIM || LOAD_RELAXED(heap->wants_visit);
    pass->slabs_left = is_wanted ? heap->changed.count : 0;
    return true;
}

static bool is_spared(const struct pass *pass, const struct thread_heap *heap) {
    return pass->cause == PASS_TIMED && !heap->emptied && heap->available_bytes < WORTH_A_VISIT;
}

/* Returns whether there is more to do in this heap. */
static bool visit_slabs(struct pass *pass, struct thread_heap *heap) {
    if (pass->cause != PASS_TRIM && !pass->has_inbox && !LOAD_RELAXED(heap->wants_visit) &&
        !LOAD_RELAXED(heap->inbox))
        return false;
    if (!lock_heap(pass)) return false;
    bool collected = pass->slabs_left || collect_some_slabs(pass, heap);
    struct arena *refuser = cut_some_slabs(pass, heap);
    bool more = !collected || pass->slabs_left;
    if (!more && (!heap->changed.front || is_spared(pass, heap)))
        STORE_RELAXED(heap->wants_visit, false);
    pass->unsettled |= LOAD_RELAXED(heap->wants_visit) || remote_frees_pending(heap);
    os_unlock(&heap->lock);
    return refuser ? restock(pass, refuser) : more;
}

static void go_to_arena(struct pass *pass, struct arena *arena) {
    bool purges = pass->cause == PASS_TRIM ||
                  (pass->cause == PASS_TIMED && options.purge_delay != OPTION_NEVER);
    while (arena < arenas_end() && pass->cause == PASS_TIMED && !LOAD_RELAXED(arena->purge_due))
        arena++;
    pass->stage = purges && arena < arenas_end() ? STAGE_ARENAS : STAGE_DONE;
    if (pass->stage == STAGE_ARENAS)
        pass->purge = purge_pass_start(arena, pass->cause == PASS_TIMED);
}

static void step_through_heaps(struct pass *pass) {
    if (pass->stage == STAGE_CACHES)
        take_caches(pass, pass->heap);
    else if (visit_slabs(pass, pass->heap))
        return;
    pass->has_inbox = false;
    pass->slabs_left = 0;
    if ((pass->heap = thread_heap_next(pass->heap))) return;
    if (pass->stage == STAGE_SLABS) return go_to_arena(pass, arenas);
    steal_finish(&pass->steal, pass->cause == PASS_TRIM);
    pass->stage = STAGE_SLABS;
    pass->heap = thread_heap_first();
}

static void step_through_arenas(struct pass *pass) {
    struct arena *arena = pass->purge.arena;
    if (pass->cause == PASS_TRIM) {
        pass->purged |= purge_everything(arena);
    } else {
        if (purge_step(&pass->purge)) return;
        if (pass->purge.purged) pages_unmap_free(arena, true, false);
        pass->unsettled |= LOAD_RELAXED(arena->purge_due);
    }
    go_to_arena(pass, arena + 1);
}

void pass_start(struct pass *pass, enum pass_cause cause) {
    *pass = (struct pass){.cause = cause, .heap = thread_heap_first()};
    pass->stage = cause == PASS_GROWTH ? STAGE_SLABS : STAGE_CACHES;
    if (!pass->heap) go_to_arena(pass, arenas);
}

bool pass_step(struct pass *pass) {
    if (pass->stage == STAGE_ARENAS)
        step_through_arenas(pass);
    else if (pass->stage != STAGE_DONE)
        step_through_heaps(pass);
    return pass->stage != STAGE_DONE;
}
