/* Giving free memory back to the kernel. The first three are called under the tree lock. */
#pragma once

#include "heap/backend/page.h"

/* Purges the page's first run of aged granules, up to the end of their huge OS page, and returns
 * true. If there is none, it unmaps the page if that is unused, or else marks what is resident now
 * as aged. */
bool purge_aged(struct page *page);

/* Unmaps the page that a free span fills, unless it is reserved. */
bool purge_whole_page(struct span *span);

/* Purges until at most this many free bytes are resident. Returns whether it purged any. */
bool purge_down_to(size_t resident_bytes);

/* Unmaps every page that is wholly free. Takes the tree lock. */
bool purge_free_pages(void);

/* Purges the OS pages of a slab that hold only free blocks. Under the owner's lock. */
bool purge_slab(struct span *slab);
