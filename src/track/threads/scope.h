/* The scopes that a thread has opened, which apply to its allocations until they close, and the
 * thread heaps that those scopes select for the fast paths. Only the thread itself touches them,
 * and they work with tracking off. */
#pragma once

#include "heap/fast.h"
#include "track/core/block.h"

/* The thread heap that each of a thread's fast paths uses. A member is no_heap, on which every fast
 * path fails, until a slow path has found that a real heap may be used. So the fast paths never ask
 * what the mode or the scopes are. The level reaches them through the heap's shortcut. */
struct fast_heaps {
    /* The default heap's plain thread heap, unless the thread has set a tag or a heap. */
    struct thread_heap *malloc, *new;
    /* `free` and `delete` belong to the heap whose plain block the thread freed last. `free_tagged`
     * belongs to the heap whose tagged block it freed last. */
    struct thread_heap *free, *delete, *free_tagged;
    /* `set` and `new_in_set` are the plain thread heap of the heap that is set. `tagged` is the
     * tagged thread heap of that heap, or of the default heap. At most one of `malloc`, `set` and
     * `tagged` is open. In an internal scope, only `malloc` can be. */
    struct thread_heap *set, *new_in_set, *tagged;
    bool has_operators; /* the game is known not to have replaced new and delete */
};
extern HIDDEN _Thread_local struct fast_heaps fast_heaps;

/* Opens the fast paths of new and delete wherever those of malloc and free are open. */
static inline void fast_heaps_open_operators(void) {
    fast_heaps.has_operators = true;
    fast_heaps.new = fast_heaps.malloc;
    fast_heaps.new_in_set = fast_heaps.set;
    fast_heaps.delete = fast_heaps.free;
}

void fast_heaps_close(void);

struct scopes {
    uint32_t site;     /* used in place of the call stack, unless 0 */
    uint32_t tag;      /* below TAGS_MAX */
    uint32_t forever;  /* how many forever scopes are open */
    uint32_t internal; /* how many internal scopes are open */
    uintptr_t heap;    /* the handle of the heap that is set, or 0 */
    uint32_t (*locate_script)(const void **interpreter); /* see sumac_follow_script; or NULL */
};

extern HIDDEN _Thread_local struct scopes scopes;

/* The state and the tag of a block that is made now. */
ALWAYS_INLINE enum block_state scopes_state(void) {
    if (UNLIKELY(scopes.internal)) return BLOCK_INTERNAL;
    return UNLIKELY(scopes.forever) ? BLOCK_FOREVER : BLOCK_LIVE;
}

ALWAYS_INLINE uint32_t scopes_tag(enum block_state state) {
    return state == BLOCK_INTERNAL ? 0 : scopes.tag;
}

/* fast_heaps depends on the tag, the heap and whether the thread is in an internal scope. So change
 * those members of `scopes` only through the functions here. The one exception is that
 * scopes.internal may be decremented directly. */
void scopes_choose(uint32_t tag, uintptr_t heap);
void scopes_begin_internal(void);

/* Opens the fast paths that allocate, as far as the scopes and the thread's heaps allow. */
void scopes_open_fast_paths(void);

/* Call it when the thread gives up its thread heaps. The thread keeps its tag. */
void scopes_end_thread(void);

void restore_scopes(const struct scopes *saved);

/* Puts the scopes back when the enclosing block ends, unless that is by an exception. */
#define KEEP_SCOPES()                                                                              \
    struct scopes kept_scopes __attribute__((cleanup(restore_scopes), unused)) = scopes

/* Calls the game's code in other scopes, and puts this thread's back even if that code throws. */
void scopes_call_in(struct scopes inner, void (*work)(void *context), void *context);
