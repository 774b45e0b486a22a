/* Mapping, growing and unmapping pages. */
#pragma once

#include "heap/backend/arena.h"

/* Maps at least `size` more bytes, at the end of the arena's open page unless they are to be
 * `apart`. Returns the clean span that holds them, with the span's arena locked and stocked; or
 * NULL. Call it with no lock held. */
struct span *page_map(struct arena *home, size_t size, size_t alignment, bool apart);

/* The same at the end of the open page of an arena that is locked and stocked already. */
bool page_extend(struct arena *arena, size_t size);

/* Unmaps an arena's wholly free pages, or only those that are also wholly purged, and the purged
 * ends of the others. Returns whether there were any. Call it with no lock held. */
bool pages_unmap_free(struct arena *arena, bool only_clean, bool patient);

/* Grows the page that starts with a span and is otherwise free, which may move both. The arena is
 * locked and stocked. False leaves the span as it was. */
bool page_grow(struct span *span, size_t size);

/* Under the arena's lock. */
struct page *page_containing(const struct arena *arena, const void *address);

/* Among the pages of all arenas, which are all locked. */
struct page *page_at_or_after(const void *address);
