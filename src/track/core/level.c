#include "track/core/level.h"

READ_MOSTLY _Alignas(CACHE_LINE) _Atomic int current_level; /* this aligns the whole section */
READ_MOSTLY _Atomic unsigned levels_so_far;

_Atomic unsigned levels_since_flag;
_Atomic bool level_started_late;

void level_set(enum level level, bool is_late) {
    if (!tracker_has_started()) STORE_RELAXED(level_started_late, is_late);
    STORE_RELAXED(levels_since_flag, LOAD_RELAXED(levels_since_flag) | 1u << level);
    atomic_fetch_or_explicit(&levels_so_far, 1u << level, memory_order_release);
    atomic_store_explicit(&current_level, level, memory_order_release);
}

void level_note_flag(void) {
    STORE_RELAXED(levels_since_flag, 1u << level_now());
}

struct level_history level_history(void) {
    return (struct level_history){LOAD_RELAXED(levels_so_far), LOAD_RELAXED(levels_since_flag),
                                  LOAD_RELAXED(level_started_late)};
}

bool level_missed_nothing(void) {
    return !(LOAD_RELAXED(levels_since_flag) & (1 << LEVEL_OFF | 1 << LEVEL_SAMPLE));
}
