/* Tables sorted by address. An element is any struct that starts with a code_range. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* ELF virtual addresses, `end` excluded. */
struct code_range {
    uint64_t start, end;
};

/* Keeps the order of elements that start together. */
void ranges_sort(GArray *ranges);

/* The last element that starts at or before the address, if it holds it; otherwise NULL. */
void *ranges_find(GArray *ranges, uint64_t address);
