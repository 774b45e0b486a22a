/* Memory for the engine's own tables. It takes no allocation number and is in no dump, so a table
 * that grows neither looks like a leak nor shifts the numbers of a replay. Any allocation can run
 * the game's low-memory callback, so the caller must hold no lock. */
#pragma once

#include "base.h"

#include <string.h>

/* The memory is zeroed. */
static inline void *bookkeeping_alloc(size_t count, size_t size) {
    sumac_begin_internal();
    void *block = sumac_calloc(count, size);
    sumac_end_internal();
    return block;
}

static inline void *bookkeeping_resize(void *block, size_t count, size_t size) {
    if (count > SIZE_MAX / size) return NULL;
    sumac_begin_internal();
    block = sumac_realloc(block, count * size);
    sumac_end_internal();
    return block;
}

static inline char *bookkeeping_strdup(const char *text) {
    char *copy = bookkeeping_alloc(1, strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

/* Zeroed memory for something that the game asked for and can leak, so that dumps do show it. The
 * engine keeps pointers to it, so it must not go with a heap that the thread has set. */
static inline void *lasting_alloc(size_t size) {
    /* The plain call is the quicker. */
    return sumac_current_heap() ? sumac_heap_calloc(NULL, 1, size) : sumac_calloc(1, size);
}
