/* Tells the hooks of each allocation and free. There are 3 kinds: the break, the game's own hooks
 * and the event log. Hooks run outside any critical section, and are not told of internal blocks.
 * Adding and removing the game's hooks takes tables_lock, and running them takes no lock. */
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

/* Calls break_set, and updates active_hooks. */
bool hooks_set_break(const char *where, size_t expected_size);

/* Call hooks_on_alloc after an allocation, and hooks_on_free before a free. */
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
