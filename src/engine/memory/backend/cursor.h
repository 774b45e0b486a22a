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

/* Only the limit changes, because the cursor's thread may be reading or storing the top now. */
static inline void cursor_close(struct sumac_cursor *cursor) {
    __atomic_store_n(&cursor->limit, 0, __ATOMIC_RELAXED);
}

/* For the calling thread's own cursor. No block can be popped from it either. */
static inline void cursor_reset(struct sumac_cursor *cursor) {
    *cursor = (struct sumac_cursor)CURSOR_CLOSED;
}
