/* Looks up a game's mappings, which are an array of struct mapping in address order. */
#pragma once

#include "base/memory.h"

#include <glib.h>

/* The index of the first mapping that ends above the address, or the array's length. */
static inline size_t mappings_search(const GArray *mappings, uintptr_t address) {
    size_t first = 0;
    for (size_t end = mappings->len; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (g_array_index(mappings, struct mapping, middle).end <= address)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* NULL if nothing is mapped there. */
static inline struct mapping *mapping_at(const GArray *mappings, uintptr_t address) {
    size_t index = mappings_search(mappings, address);
    if (index == mappings->len) return NULL;
    struct mapping *mapping = &g_array_index(mappings, struct mapping, index);
    return mapping->start <= address ? mapping : NULL;
}

static inline const char *mapping_name_at(const GArray *mappings, uintptr_t address) {
    const struct mapping *mapping = mapping_at(mappings, address);
    return mapping ? mapping->name : "";
}

/* What a read gives at an address where nothing is mapped. */
static inline struct extent mappings_gap(const GArray *mappings, uintptr_t address, size_t size) {
    size_t next = mappings_search(mappings, address);
    if (next < mappings->len)
        size = MIN(size, g_array_index(mappings, struct mapping, next).start - address);
    return (struct extent){.size = size, .is_missing = true};
}
