/* Blocks with guard pages, for the options guard_pages and sample_guards. There is no lock.
 *
 * Such a block takes at least 3 whole OS pages: one for its header, then the game's bytes, and then
 * an inaccessible guard page. The bytes end as close to the guard page as their alignment allows. A
 * write into that gap, of up to 15 bytes unless guard_align=1, is noticed only by the free.
 *
 * Once the block is freed, the game's pages are inaccessible too. That lasts until the block leaves
 * the quarantine or, for a sample, until sample_guards later samples have been freed. */
#pragma once

#include "track/core/header.h"

/* What the option guard_pages selects, or NULL. A selector never changes. The pointer is stored
 * with release, which pairs with the acquire in guard_page_is_wanted. */
extern HIDDEN const struct guard_selector *_Atomic guard_pages_selector;

void guard_pages_start(void);

/* Call it when the option guard_pages has changed. False if memory is exhausted. */
bool guard_pages_select_again(void);

/* The header must have its size, state, level and site. For a sample the answer is random, so ask
 * once for each block. */
bool guard_page_is_wanted(const struct header *header);

/* Allocates a block for a header that has its size and alignment, and sets the header's guard_page.
 * Returns NULL, with the header unchanged, if it must be an ordinary block after all. */
struct header *guard_page_alloc(struct heap *heap, struct header *header);

void guard_page_protect_freed(struct header *header);
void guard_page_release(struct header *header);

/* Protects a freed sample. If sample_guards freed samples are protected already, releases the
 * oldest. */
void guard_page_retire_sample(struct header *header);

/* Releases every freed sample. Not in a critical section. */
void guard_pages_release_samples(void);
