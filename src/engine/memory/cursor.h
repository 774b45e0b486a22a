/* The library's side of the cursors that <sumac/scratch.h> inlines. The atomics pair with nothing:
 * they only let the end of the frame, and statistics, touch another thread's cursor. */
#pragma once

#include <sumac/scratch.h>

/* No block fits under this limit, and none ends at this top. */
#define CURSOR_CLOSED                                                                              \
    { .top = 1, .limit = 1 }

static inline uintptr_t cursor_top(const struct sumac_cursor *cursor) {
    return __atomic_load_n(&cursor->top, __ATOMIC_RELAXED);
}

static inline size_t cursor_room(const struct sumac_cursor *cursor) {
    uintptr_t top = cursor_top(cursor);
    uintptr_t limit = __atomic_load_n(&cursor->limit, __ATOMIC_RELAXED);
    return limit > top ? limit - top : 0;
}

static inline void cursor_set(struct sumac_cursor *cursor, const char *top, size_t room) {
    __atomic_store_n(&cursor->top, (uintptr_t)top, __ATOMIC_RELAXED);
    __atomic_store_n(&cursor->limit, (uintptr_t)top + room, __ATOMIC_RELAXED);
}

/* The limit is what keeps it closed, even if its thread is just storing a new top. */
static inline void cursor_close(struct sumac_cursor *cursor) {
    __atomic_store_n(&cursor->limit, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&cursor->top, 1, __ATOMIC_RELAXED);
}
