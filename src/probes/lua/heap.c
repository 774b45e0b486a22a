#include "lua/heap.h"

#include <stdatomic.h>
#include <string.h>

/* The head of the list. A record is complete before it is stored here, which publishes it to
 * threads that walk the list. */
static struct script_heap *_Atomic newest;

/* A state is followed if this is its allocator. The allocator's context is then the state's
 * record. */
static lua_allocator *_Atomic probes_allocator;

static struct script_heap *claim_record(lua_State *state) {
    for (struct script_heap *heap = newest; heap; heap = heap->next)
        if (!heap->state &&
            atomic_compare_exchange_strong(&heap->state, &(uintptr_t){0}, inverted(state)))
            return heap;
    struct script_heap *heap =
        probe_copy(&(struct script_heap){newest, .state = inverted(state)}, sizeof *heap);
    while (heap && !atomic_compare_exchange_weak(&newest, &heap->next, heap)) continue;
    return heap;
}

struct script_heap *heap_claim(const struct lua_library *library, lua_State *state,
                               lua_allocator *allocator) {
    struct script_heap *heap = claim_record(state);
    if (!heap) return NULL;
    memset(&heap->allocator, 0, sizeof *heap - offsetof(struct script_heap, allocator));
    heap->library = library;
    probes_allocator = allocator;
    return heap;
}

struct script_heap *heap_of(const struct lua_library *library, lua_State *state) {
    void *context;
    return library->is_supported && probes_allocator &&
                   library->lua_getallocf(state, &context) == probes_allocator
               ? context
               : NULL;
}

const struct lua_library *heap_find_library(const lua_State *state) {
    for (const struct script_heap *heap = newest; heap; heap = heap->next) {
        const struct lua_library *library = heap_state(heap) == state ? heap->library : NULL;
        if (library && !library->is_retired) return library;
    }
    return NULL;
}

const struct script_heap *heap_newest(void) {
    return newest;
}
