/* Ranges of an allocation that do not overlap, in a tree. Each is also in a list of its owner's. */
#pragma once

#include <stdint.h>

struct range;

/* Adds those parts of a range that are not in the tree, to it and to `owned`. Returns their length.
 */
uint64_t ranges_claim(void **tree, uint64_t start, uint64_t end, struct range **owned);

/* Removes all of an owner's ranges, and empties its list. */
void ranges_release(void **tree, struct range **owned);
