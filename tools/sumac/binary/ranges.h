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

/* Counts that element and those before it that start where it does, and sets `first` to the first.
 */
guint ranges_find_all(GArray *ranges, uint64_t address, const void **first);
