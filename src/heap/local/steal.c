/* The thief marks a bin by replacing its top block with NULL, which the owner takes for the bin's
 * bottom. The thief then runs a memory barrier on every thread. A pop lowers `top` before it reads
 * the slot. So after the barrier, either the thief sees that `top` has fallen to the mark, or the
 * pop will see the mark. An owner that had already popped the marked block can raise `top` again
 * only by overwriting the mark.
 *
 * So if `top` is still above the mark, and the mark is still there, the marked block and all blocks
 * below it are the thief's. An owner that meets the mark takes the lock and cancels the mark. */
#include "heap/local/steal.h"

#include "heap/local/remote.h"

static _Atomic unsigned tickets; /* orders nothing */

void steal_prepare(void) {
    static _Atomic bool prepared; /* orders nothing: registering twice is harmless */
    if (!EXCHANGE_RELAXED(prepared, true)) os_register_process_barrier();
}

/* If the owner has overwritten the mark, it took the marked block first. */
void steal_cancel(struct class_state *state) {
    void *none = NULL;
    __atomic_compare_exchange_n(&state->slots[state->mark], &none, state->marked_block, false,
                                __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    state->marked_block = NULL;
}

void bins_give_back_budget(struct thread_heap *heap) {
    if (!heap->bin_budget) return;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++) {
        struct class_state *state = &heap->classes[size_class];
        state->capacity = (uint16_t)min_size(state->capacity, heap->sizes[size_class].usual_bin);
    }
    cache_budget_give(heap->bin_budget);
    heap->bin_budget = 0;
}

static ptrdiff_t height_of(const struct thread_heap *heap, unsigned size_class) {
    return __atomic_load_n(&heap->bins[size_class].top, __ATOMIC_ACQUIRE) -
           heap->classes[size_class].slots;
}

static bool mark(struct thread_heap *heap, unsigned size_class) {
    struct class_state *state = &heap->classes[size_class];
    if (!state->slots) return false;
    if (state->marked_block) steal_cancel(state);
    /* The owner's next free takes the slow path, and so is noticed. */
    __atomic_store_n(&heap->bins[size_class].limit, state->slots, __ATOMIC_RELAXED);
    ptrdiff_t height = height_of(heap, size_class);
    if (height <= state->stolen) return false;
    state->mark = (uint16_t)(height - 1);
    state->marked_block = __atomic_exchange_n(&state->slots[state->mark], NULL, __ATOMIC_RELAXED);
    return true;
}

bool steal_begin(struct steal *steal, struct thread_heap *heap) {
    ASSERT(os_is_locked(&heap->lock), "a heap is locked while its bins are marked");
    remote_steal_outboxes(heap);
    bins_give_back_budget(heap);
    bool any = false;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
        any |= mark(heap, size_class);
    if (!any) return false;
    if (!steal->count) steal->ticket = ADD_RELAXED(tickets, 1);
    heap->steal_ticket = steal->ticket;
    steal->heaps[steal->count++] = heap;
    return steal->count == COUNT_OF(steal->heaps);
}

static void take_marked(struct thread_heap *heap, unsigned size_class, bool had_barrier) {
    struct class_state *state = &heap->classes[size_class];
    if (!state->marked_block) return;
    if (!had_barrier || height_of(heap, size_class) <= state->mark ||
        __atomic_load_n(&state->slots[state->mark], __ATOMIC_RELAXED)) {
        steal_cancel(state);
        return;
    }
    remote_send_or_release(heap, state->slots + state->stolen, state->mark - state->stolen);
    remote_send_or_release(heap, &state->marked_block, 1);
    if (state->mark > state->stolen) state->slots[state->mark - 1] = NULL; /* see BIN_FLOOR */
    state->stolen = state->mark + 1;
    state->marked_block = NULL;
}

void steal_finish(struct steal *steal, bool waits) {
    if (!steal->count) return;
    if (waits) steal_prepare();
    bool had_barrier = os_process_barrier();
    while (steal->count) {
        struct thread_heap *heap = steal->heaps[--steal->count];
        if (!thread_heap_try_lock(heap, waits)) continue;
        /* With another ticket, the marks are newer than our barrier. */
        for (unsigned size_class = 0;
             heap->steal_ticket == steal->ticket && size_class < CLASS_COUNT; size_class++)
            take_marked(heap, size_class, had_barrier);
        os_unlock(&heap->lock);
    }
}
