/* Zeroing used memory, for calloc and the tracker. OS pages that the last user did not write stay
 * out of RSS, so a table that is mostly empty stays cheap. There is no lock: the caller holds the
 * memory. */
#pragma once

#include "heap/backend/span.h"

/* What happens to a long run of OS pages that is resident and already zero. A game that asks for
 * zeros tends to use a different part of them each time, so purging them would only cause page
 * faults. But the tracker also clears malloc's blocks, most of which the game may never touch. It
 * would read through the same zeros at every reuse, so it purges them after a few reads. */
enum resident_zeros { ZEROS_STAY, ZEROS_MAY_GO };

void clear_region(const struct page *page, struct region region, enum resident_zeros rule);

/* Like memcpy. `to` must lie within the first granule of a block. In a huge block, long runs of
 * zeros are cleared with clear_region instead of being copied. */
void clear_or_copy(char *to, const char *from, size_t size);
