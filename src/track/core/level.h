/* The present level of tracking, and the levels that have been used. The level changes only while
 * the world is stopped. A call that has already read the level finishes at the old one. */
#pragma once

#include "base/base.h"
#include "format/level.h"

#include <stdatomic.h>

/* Both are stored with release once the tracker has started, and read with acquire. */
extern HIDDEN _Atomic int current_level;
extern HIDDEN _Atomic unsigned levels_so_far;

/* See level_history. Relaxed: they publish nothing. */
extern HIDDEN _Atomic unsigned levels_since_flag;
extern HIDDEN _Atomic bool level_started_late;

ALWAYS_INLINE enum level level_now(void) {
    return (enum level)atomic_load_explicit(&current_level, memory_order_acquire);
}

/* Whether tracking has ever been on. Until then there are no tracked blocks, and nothing else of
 * the tracker's but scopes, tags and an open registry may be used. */
ALWAYS_INLINE bool tracker_has_started(void) {
    return atomic_load_explicit(&levels_so_far, memory_order_acquire);
}

/* `is_late` says that the game has been running untracked. It matters only in the first call. */
void level_set(enum level level, bool is_late);

/* Call it when a flag has been made. */
void level_note_flag(void);

/* The sets have a bit for each level, and leave out the time before tracking began. */
struct level_history {
    unsigned so_far, since_flag;
    bool started_late;
};
struct level_history level_history(void);

/* Whether every block since the last flag, or else since tracking began, was tracked. */
bool level_missed_nothing(void);
