/* Start-up, in the first heap call, and whether this copy of Sumac is the one that is used. */
#pragma once

#include "track/core/level.h"

#include <stdatomic.h>

enum api_mode {
    MODE_UNSET,
    MODE_ACTIVE,
    MODE_FORWARDING, /* another copy of Sumac, a sanitizer or Valgrind gets every call */
};

/* Stored with release once start-up has finished, which pairs with the acquire in api_mode. */
extern HIDDEN _Atomic int api_chosen_mode;

enum api_mode api_start(void);

/* Starts Sumac if this is the first call. */
static inline enum api_mode api_mode(void) {
    int mode = atomic_load_explicit(&api_chosen_mode, memory_order_acquire);
    return LIKELY(mode != MODE_UNSET) ? (enum api_mode)mode : api_start();
}

/* Whether Sumac is forwarding to a sanitizer or Valgrind, and not to another copy. */
bool api_has_stepped_aside(void);

/* A copy that forwards is always at LEVEL_OFF. */
static inline enum level api_level(void) {
    api_mode();
    return level_now();
}

static inline bool api_tracking(void) {
    return api_level() != LEVEL_OFF;
}

/* Whether tracking is on or has been, so that there may be tracked blocks. */
static inline bool api_has_tracked(void) {
    api_mode();
    return tracker_has_started();
}

/* Copies of Sumac find each other through mallopt, since a program that links the archive exports
 * that name and none of Sumac's own. Given this parameter, it returns api_identity(). */
enum { MALLOPT_IDENTIFY = 0x53756d61 };
int api_identity(void);

/* Registers Sumac's fork handlers, once. Call it as early as possible. The first handlers to be
 * registered are the last to run before a fork, so the heap is then locked after the game has taken
 * its own locks. */
void api_register_fork_handlers(void);
