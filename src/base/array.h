/* Growable arrays, which take their memory from a mapper and so leave the heap alone. There is no
 * lock: the array's owner guards it. Running out of memory sets `failed` until the array is
 * released, so a long job need check only once, at its end. */
#pragma once

#include "base/base.h"

enum { ARRAY_MAX_ITEMS = 1 << 30 };

struct array {
    const struct mapper *mapper;
    void *items;
    size_t item_size;
    size_t count;
    size_t capacity;
    bool failed;
};

#define ARRAY_EACH(type, item, array)                                                              \
    for (__typeof__(type) *(item) = (array)->items; (item) && (void *)(item) < array_end(array);   \
         (item)++)

static inline void *array_at(const struct array *array, size_t index) {
    return (char *)array->items + index * array->item_size;
}

static inline void *array_end(const struct array *array) {
    return array_at(array, array->count);
}

/* Makes room for this many items. */
bool array_reserve(struct array *array, size_t count);

/* Makes the array at least this long; new items are zero. Items may move. */
bool array_extend(struct array *array, size_t count);

/* Appends copies and returns the index of the first, or UINT32_MAX. */
uint32_t array_append(struct array *array, const void *items, size_t count);

/* Frees the items, and leaves the array empty and ready for use. */
void array_release(struct array *array);
