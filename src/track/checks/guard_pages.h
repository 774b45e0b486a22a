/* The options guard_pages and sample_guards. Such a block takes whole OS pages: one for its header,
 * then the game's bytes, which end against an inaccessible guard page. Once it is freed the game's
 * pages are inaccessible too, until it leaves the quarantine or, for a sample, until later ones
 * displace it. No lock. */
#pragma once

#include "track/core/header.h"

/* What the option guard_pages selects, or NULL. What it points to never changes. Stored with
 * release, and read with acquire to follow it. */
extern HIDDEN const struct guard_selector *_Atomic guard_pages_selector;

void guard_pages_start(void);

/* Follows a change of that option. False if memory is exhausted. */
bool guard_pages_select_again(void);

/* For a header that has its size, state, level and site. A sample is chosen at random, so ask once.
 */
bool guard_page_is_wanted(const struct header *header);

/* Allocates a block for a header that has its size and alignment, and sets the header's guard_page.
 * Returns NULL, with the header unchanged, if it must be an ordinary block after all. */
struct header *guard_page_alloc(struct heap *heap, struct header *header);

void guard_page_protect_freed(struct header *header);
void guard_page_release(struct header *header);

/* Protects a freed sample, and releases the oldest if too many are. */
void guard_page_retire_sample(struct header *header);

/* Releases every freed sample. Not in a critical section. */
void guard_pages_release_samples(void);
