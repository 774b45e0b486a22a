/* What every probe needs: warnings, memory that no dump shows, and trees of records. The caller
 * locks its own trees. */
#pragma once

#include <sumac/probe.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The size of a label, with its terminator. It is a little over the 63 bytes that libsumac keeps,
 * so that libsumac can cut a long label at a whole character. */
enum { LABEL_SIZE = 68 };

static inline bool is_tracking(void) {
    return sumac_get_tracking() != SUMAC_TRACK_OFF;
}

/* Prints a line on standard error, but only the first time that this use of the macro is
 * reached. */
#define WARN_ONCE(...)                                                                             \
    do {                                                                                           \
        static bool has_warned;                                                                    \
        if (!__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) probe_warn(__VA_ARGS__);    \
    } while (0)
__attribute__((format(printf, 1, 2))) void probe_warn(const char *format, ...);

/* These return zeroed memory, or a copy of `data`, that no dump shows. Release it with free. If
 * memory is exhausted, they warn and return NULL. */
void *probe_allocate(size_t size);
void *probe_copy(const void *data, size_t size);

/* Records are kept in the trees of libc's tsearch. Each record starts with its key. */
struct key {
    uint64_t kind, handle;
};

/* Returns the record with this key, or NULL. */
void *tree_find(void *const *tree, struct key key);

/* Returns the record with this key. If there is none, it adds one of `size` bytes, zeroed after its
 * key. Returns NULL if memory is exhausted. */
void *tree_obtain(void **tree, struct key key, size_t size);

/* Both take the record out of the tree. tree_delete also frees it. */
void tree_remove(void **tree, void *record);
void tree_delete(void **tree, void *record);
