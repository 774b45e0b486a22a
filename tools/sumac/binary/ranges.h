/* Tables sorted by address. An element is any struct that starts with a code_range. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* ELF virtual addresses, `end` excluded. */
struct code_range {
    uint64_t start, end;
};

/* The sort is stable. */
void ranges_sort(GArray *ranges);

/* Finds the last element that starts at or before the address. Returns it if it contains the
 * address, and otherwise NULL. */
void *ranges_find(GArray *ranges, uint64_t address);

/* Finds an element as ranges_find does, and also the elements before it that have the same start.
 * Sets `first` to the first of them, and returns their count. */
guint ranges_find_all(GArray *ranges, uint64_t address, const void **first);
