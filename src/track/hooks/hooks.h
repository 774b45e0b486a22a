/* Hooks, which are told of each allocation and free: the break, the game's own and the event log.
 * They run outside any critical section, and are not told of internal blocks. */
#pragma once

#include "track/core/block.h"

#include <stdatomic.h>
#include <sumac/extend.h>

enum hook_kind { HOOK_BREAK = 1, HOOK_GAME = 2, HOOK_LOG = 4 };

/* A bit for each kind that is active. Relaxed: it only lets the fast paths skip the hooks. */
extern HIDDEN _Atomic uint32_t active_hooks;

ALWAYS_INLINE uint32_t hooks_active(void) {
    return atomic_load_explicit(&active_hooks, memory_order_relaxed);
}

ALWAYS_INLINE bool hooks_want_frees(void) {
    return hooks_active() & (HOOK_GAME | HOOK_LOG);
}

/* Starts the break and the log that the options ask for. */
void hooks_start(void);

/* Like break_set. */
bool hooks_set_break(const char *where, size_t expected_size);

/* After an allocation, and before a free. */
void hooks_on_alloc(const struct block *block);
void hooks_on_free(const struct block *block, uint32_t site);

struct hooks {
    sumac_hook_fn *on_alloc, *on_free;
    void *context;
};

bool hooks_add(struct hooks hooks);
void hooks_remove(struct hooks hooks);

/* The set of enum sumac_probe that have announced themselves. Relaxed: it publishes nothing. */
extern HIDDEN _Atomic unsigned probes_announced;
