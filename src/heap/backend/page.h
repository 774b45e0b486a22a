/* Mapping, growing and unmapping an arena's pages. The arena's lock guards its pages, and each
 * function says whether the caller holds that lock. */
#pragma once

#include "heap/backend/arena.h"

/* Maps at least `size` more bytes, and at least min_page_size. They extend the page at the arena's
 * frontier, unless `apart` asks for a page of their own. Returns the clean span that holds them,
 * with the span's arena locked and stocked; or NULL. Call it with no lock held. */
struct span *page_map(struct arena *home, size_t size, size_t alignment, bool apart);

/* Maps at least `size` more bytes at the frontier of an arena that is already locked and
 * stocked. */
bool page_extend(struct arena *arena, size_t size);

/* Unmaps an arena's wholly free pages, and the clean ends of its other pages. With `only_clean`, a
 * free page must also be wholly purged. Returns whether it unmapped anything. Call it with no lock
 * held. */
bool pages_unmap_free(struct arena *arena, bool only_clean, bool patient);

/* Grows a page that starts with `span` and is otherwise free. The page and the span may move. The
 * arena must be locked and stocked. On failure the span is unchanged. */
bool page_grow(struct span *span, size_t size);

/* The arena's page that contains an address, or NULL. The arena must be locked. */
struct page *page_containing(const struct arena *arena, const void *address);

/* The first page of any arena that starts at or after an address, or NULL. Every arena must be
 * locked. */
struct page *page_at_or_after(const void *address);
