/* Whoever is told of each allocation and free: the break, the game's hooks and the event log. They
 * run outside the gate, and are not told of internal blocks. */
#pragma once

#include "track/blocks.h"

#include <sumac/extend.h>

enum watcher { WATCHER_BREAK = 1, WATCHER_HOOKS = 2, WATCHER_LOG = 4 };

/* Which there are. Only a hint that lets the fast paths skip them, so it orders nothing. */
extern HIDDEN _Atomic uint32_t watchers;

ALWAYS_INLINE uint32_t watch_who(void) {
    return atomic_load_explicit(&watchers, memory_order_relaxed);
}

ALWAYS_INLINE bool watch_frees(void) {
    return watch_who() & (WATCHER_HOOKS | WATCHER_LOG);
}

void watch_set(enum watcher watcher, bool present);

/* After an allocation, and before a free. */
void watch_alloc(const struct block *block);
void watch_free(const struct block *block, uint32_t site);

struct hooks {
    sumac_hook_fn *on_alloc, *on_free;
    void *context;
};

bool watch_add_hooks(struct hooks hooks);
void watch_remove_hooks(struct hooks hooks);
