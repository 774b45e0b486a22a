/* Copies structs that gain fields from release to release, between the game's size and ours. */
#pragma once

#include "base.h"

#include <string.h>

/* Fields that `from` lacks are zeroed, and so are all fields if it is NULL. */
static inline void versioned_write(void *into, size_t into_size, const void *from,
                                   size_t from_size) {
    memset(into, 0, into_size);
    if (from) memcpy(into, from, smaller(into_size, from_size));
}

/* Also returns false if the game, built with a later header, set a field that is unknown here. */
static inline bool versioned_read(void *into, size_t into_size, const void *from,
                                  size_t from_size) {
    versioned_write(into, into_size, from, from_size);
    for (size_t i = into_size; from && i < from_size; i++)
        if (((const char *)from)[i]) return false;
    return true;
}
