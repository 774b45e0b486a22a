#include "base/array.h"

#include <string.h>

static bool grow(struct array *array, size_t count) {
    size_t capacity = max_size(max_size(count, 2 * array->capacity), 16 * KB / array->item_size);
    if (count > ARRAY_MAX_ITEMS || capacity > PTRDIFF_MAX / array->item_size) return false;
    void *items = array->mapper->map(capacity * array->item_size);
    if (!items) return false;
    if (array->items) {
        memcpy(items, array->items, array->count * array->item_size);
        array->mapper->unmap(array->items, array->capacity * array->item_size);
    }
    array->items = items;
    array->capacity = capacity;
    return true;
}

bool array_reserve(struct array *array, size_t count) {
    if (count <= array->capacity) return true;
    array->failed = array->failed || !grow(array, count);
    return !array->failed;
}

bool array_extend(struct array *array, size_t count) {
    if (!array_reserve(array, count)) return false;
    array->count = max_size(array->count, count);
    return true;
}

uint32_t array_append(struct array *array, const void *items, size_t count) {
    size_t index = array->count;
    if (!array_extend(array, index + count)) return UINT32_MAX;
    if (count) memcpy(array_at(array, index), items, count * array->item_size);
    return (uint32_t)index;
}

void array_release(struct array *array) {
    if (array->items) array->mapper->unmap(array->items, array->capacity * array->item_size);
    *array = (struct array){.mapper = array->mapper, .item_size = array->item_size};
}
