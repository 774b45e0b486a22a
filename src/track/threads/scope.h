/* The scopes that a thread has opened, which apply to its allocations until they close. Only that
 * thread touches them, and they work with tracking off. */
#pragma once

#include "heap/fast.h"
#include "track/core/block.h"

/* The thread heap that each of a thread's fast paths uses. Any is no_heap, on which every fast path
 * fails, until a slow path has found that it may be used. So the fast paths never ask what the mode
 * or the scopes are, and the level reaches them through the heap's shortcut. Only the thread itself
 * touches them. */

struct fast_heaps {
    /* The default heap's plain one, unless the thread has set a tag or a heap. */
    struct thread_heap *malloc, *new;
    /* The plain one and the tagged one of whichever heap it last freed such a block of. */
    struct thread_heap *free, *delete, *free_tagged;
    /* The plain one of the heap that it has set, and the tagged one of that or the default heap. At
     * most one of those two and `malloc` is open, and neither in an internal scope. */
    struct thread_heap *set, *new_in_set, *tagged;
    bool has_operators; /* the game is known not to have replaced new and delete */
};
extern HIDDEN _Thread_local struct fast_heaps fast_heaps;

/* Opens them as far as malloc's and free's are open. */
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
    uint32_t forever;  /* how many such scopes are open */
    uint32_t internal; /* likewise */
    uintptr_t heap;    /* the handle of the one that is set */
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

/* The fast paths depend on the tag, the heap and whether the thread is in an internal scope. So
 * those are changed only by the functions here, except that an internal scope may simply be ended.
 */
void scopes_choose(uint32_t tag, uintptr_t heap);
void scopes_begin_internal(void);

/* Opens the fast paths that allocate, as far as the scopes and the thread's heaps allow. */
void scopes_open_fast_paths(void);

/* As the thread gives up its thread heaps. Its tag stays. */
void scopes_end_thread(void);

void restore_scopes(const struct scopes *saved);

/* Puts the scopes back when the enclosing block ends, unless that is by an exception. */
#define KEEP_SCOPES()                                                                              \
    struct scopes kept_scopes __attribute__((cleanup(restore_scopes), unused)) = scopes

/* Calls the game's code in other scopes, and puts this thread's back even if that code throws. */
void scopes_call_in(struct scopes inner, void (*work)(void *context), void *context);
