/* The library's side of the cursors that <sumac/scratch.h> inlines. The atomics pair with nothing.
 * They are there because statistics and the end of the frame touch other threads' cursors. */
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

/* The limit keeps the cursor closed even if its thread is storing a new top at this moment. */
static inline void cursor_close(struct sumac_cursor *cursor) {
    __atomic_store_n(&cursor->limit, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&cursor->top, 1, __ATOMIC_RELAXED);
}
