/* A heapsort, for code that cannot call qsort because that allocates. Not stable. */
#pragma once

#include "base/base.h"

#include <string.h>

enum { SORT_LARGEST_ITEM = 64 };

struct sorting {
    char *items;
    size_t item_size;
    uint64_t (*key)(const void *item);
};

ALWAYS_INLINE uint64_t sort_key(struct sorting sorting, size_t index) {
    return sorting.key(sorting.items + index * sorting.item_size);
}

ALWAYS_INLINE void sort_swap(struct sorting sorting, size_t one, size_t other) {
    char *a = sorting.items + one * sorting.item_size,
         *b = sorting.items + other * sorting.item_size;
    char kept[SORT_LARGEST_ITEM];
    memcpy(kept, a, sorting.item_size);
    memcpy(a, b, sorting.item_size);
    memcpy(b, kept, sorting.item_size);
}

ALWAYS_INLINE void sort_sift_down(struct sorting sorting, size_t at, size_t count) {
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        if (child + 1 < count && sort_key(sorting, child + 1) > sort_key(sorting, child)) child++;
        if (sort_key(sorting, at) >= sort_key(sorting, child)) return;
        sort_swap(sorting, at, child);
    }
}

/* Puts the lowest key first. */
ALWAYS_INLINE void sort_by_key(void *items, size_t count, size_t item_size,
                               uint64_t (*key)(const void *item)) {
    struct sorting sorting = {items, item_size, key};
    for (size_t at = count / 2; at-- > 0;) sort_sift_down(sorting, at, count);
    while (count > 1) {
        sort_swap(sorting, 0, --count);
        sort_sift_down(sorting, 0, count);
    }
}
