/* The option guard_pages. Such a block takes whole OS pages: one for its header, then the game's
 * bytes, which end against an inaccessible guard page. Once it is freed the game's pages are
 * inaccessible too, until it leaves the quarantine. No lock. */
#pragma once

#include "track/core/header.h"

/* Whether any block may get a guard page. Set once, at start-up. */
extern HIDDEN bool guard_pages_in_use;

void guard_pages_start(void);

bool guard_page_is_wanted(size_t size, uint32_t site);

/* Allocates a block for a header that has its size and alignment, and sets the header's guard_page.
 * Returns NULL, with the header unchanged, if it must be an ordinary block after all. */
struct header *guard_page_alloc(struct header *header);

void guard_page_protect_freed(struct header *header);
void guard_page_release(struct header *header);
