/* The red-black tree of free spans, and the tree lock, under which everything here is called.
 * No two free spans are neighbours. The tree has two roots, so that a best fit among spans with
 * resident memory is tried before one that must be faulted in. */
#pragma once

#include "heap/backend/page.h"
#include "os/lock.h"

struct free_spans {
    struct tree warm; /* spans with a resident granule */
    struct tree cold; /* wholly purged, or never used */
    size_t count;
    size_t granules;
    size_t resident; /* granules */
};
extern HIDDEN struct free_spans free_spans;
extern HIDDEN struct os_lock tree_lock;

/* The smallest span that holds `granules` at this alignment, lowest first; or NULL. */
struct span *free_spans_best_fit(const struct tree *root, size_t granules, size_t alignment);

/* Puts a span in the tree as it is. Its `resident` count must be right. */
void free_spans_insert(struct span *span);
void free_spans_remove(struct span *span);

/* Marks a used span resident, merges it with its free neighbours and inserts it. */
void free_spans_merge_in(struct span *span);

/* Takes granules, counted from its start, out of a free span, as a large span. NULL if there is no
 * memory for descriptors. The page's bitmaps still say which of them were resident. */
struct span *free_spans_split(struct span *span, size_t offset, size_t granules);

/* Moves the first granules of a free span to the used span before it. */
void free_spans_extend_into(struct span *span, struct span *next, size_t granules);

/* The free neighbour after a span, or NULL. */
struct span *free_span_after(const struct span *span);

/* The span around any address in a page. */
struct span *span_containing(const struct page *page, const char *address);

/* A descriptor, entered in the address map as a large span; or NULL. */
struct span *span_describe(struct page *page, char *start, size_t granules);
void span_discard(struct span *span);

/* Makes sure that the next so many span_describe calls cannot fail. */
bool span_spares_ensure(unsigned count);

/* The bytes in slabs, large blocks and span caches. */
static inline size_t bytes_in_spans(void) {
    return pages.mapped - free_spans.granules * GRANULE;
}
