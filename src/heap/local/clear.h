/* Zeroing used memory, for calloc and the tracker. OS pages that the last user did not write stay
 * out of RSS, so a table that is mostly empty stays cheap. There is no lock: the caller holds the
 * memory. */
#pragma once

#include "heap/backend/span.h"

void clear_region(const struct page *page, struct region region);

/* Like memcpy. `to` must lie within the first granule of a block. In a huge block, long runs of
 * zeros are cleared with clear_region instead of being copied. */
void clear_or_copy(char *to, const char *from, size_t size);
