/* What every probe needs. */
#pragma once

#include <sumac/probe.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* A label's size with its terminator. Sumac cuts one that is too long, at a whole character. */
enum { LABEL_SIZE = 68 };

static inline bool is_tracking(void) {
    return sumac_get_tracking() != SUMAC_TRACK_OFF;
}

/* Prints a line on standard error, the first time that this place is reached. */
#define WARN_ONCE(...)                                                                             \
    do {                                                                                           \
        static bool has_warned;                                                                    \
        if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) probe_warn(__VA_ARGS__);    \
    } while (0)
__attribute__((format(printf, 1, 2))) void probe_warn(const char *format, ...);

/* Zeros, or a copy, in memory that no dump shows, to be released by free. NULL, with a warning, if
 * memory is exhausted. */
void *probe_allocate(size_t size);
void *probe_copy(const void *data, size_t size);

/* Records are kept in libc's trees. Each starts with its key. */
struct key {
    uint64_t kind, handle;
};

/* NULL if there is none. */
void *tree_find(void *const *tree, struct key key);

/* Adds a record of this size, zeroed after its key, unless there is one. NULL without memory. */
void *tree_obtain(void **tree, struct key key, size_t size);

/* Both take the record out of the tree. Deleting it frees it too. */
void tree_remove(void **tree, void *record);
void tree_delete(void **tree, void *record);
