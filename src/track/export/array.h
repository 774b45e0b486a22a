/* Arrays that grow in Sumac's private memory, since the exporter must leave the heap it describes
 * alone. Whoever owns one guards it. Running out of memory is remembered, so that a long job can
 * look once at its end. */
#pragma once

#include "os/base.h"

struct array {
    void *items;
    size_t item_size;
    size_t count;
    size_t capacity;
    bool failed;
};

#define ARRAY_OF(type) ((struct array){.item_size = sizeof(type)})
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

/* Leaves it empty and ready for use. */
void array_release(struct array *array);
