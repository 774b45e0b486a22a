/* Copying a block that realloc has moved, without faulting in what the game never touched. */
#include "heap/backend/address_map.h"
#include "heap/backend/huge_pages.h"
#include "heap/heap.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/residency.h"

#include <string.h>

/* Below this, asking the kernel costs more than it can save. */
#define WORTH_ASKING (256 * KB)
#define WORTH_SKIPPING (64 * KB)

/* Memory that is not resident may be in swap, so it has to be read. Until it is purged, the zero
 * pages that this maps would pass for resident. */
static bool skip_if_zero(char *to, char *from, size_t size) {
    os_populate_for_reading(from, size);
    if (*from || memcmp(from, from + 1, size - 1) != 0) return false;
    huge_pages_purge((struct region){from, from + size});
    struct region pages = region_inner((struct region){to, to + size}, os_page_size());
    if (!region_size(pages) || !huge_pages_purge(pages)) return false;
    memset(to, 0, pages.start - to);
    memset(pages.end, 0, to + size - pages.end);
    return true;
}

void heap_copy(void *new_block, void *old_block, size_t size) {
    char *to = new_block, *from = old_block;
    size_t done = 0;
    if (size >= WORTH_ASKING && !os_in_locked_section() && !address_map_span(to)->page->reserved) {
        struct region pages = region_inner((struct region){from, from + size}, os_page_size());
        for (size_t at = pages.start - from, end = pages.end - from, length; at < end;
             at += length) {
            at += os_find_absent(from + at, end - at, WORTH_SKIPPING, &length);
            if (!length || !skip_if_zero(to + at, from + at, length)) continue;
            memcpy(to + done, from + done, at - done);
            done = at + length;
        }
    }
    memcpy(to + done, from + done, size - done);
}
