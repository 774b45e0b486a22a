/* The option guard_pages. A fenced block is a block of the heap in whole OS pages: one for its
 * header, then the game's bytes, pushed up against a last one that is shut. Once it is freed the
 * game's pages are shut too, until it leaves the quarantine. */
#pragma once

#include "track/header.h"

/* Whether any block may be fenced. Set once, at start-up. */
extern HIDDEN bool fences_in_use;

void fence_start(void);

bool fence_is_wanted(size_t size, uint32_t site);

/* A block for a header that has its size and alignment, which this marks as fenced. NULL, with the
 * header unchanged, if it must be an ordinary block after all. */
struct header *fence_alloc(struct header *header);

void fence_shut(struct header *header);
void fence_release(struct header *header);
