#include "heap/backend/page.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "heap/backend/metadata.h"
#include "os/map.h"

#include <string.h>

/* A block of this size or more gets a page to itself, so that it can grow by mremap. */
#define HUGE_BLOCK (64 * MB)
#define GROWN_PAGE_MAX (256 * MB)

struct pages pages;

static size_t bitmaps_size(size_t granules) {
    return 2 * bitmap_words(granules) * sizeof(uint64_t);
}

static uint64_t *new_bitmaps(size_t granules) {
    uint64_t *bitmaps = metadata_alloc(bitmaps_size(granules));
    /* A long bitmap is a new mapping, which is zero already and may never be touched in full. */
    if (bitmaps && bitmaps_size(granules) <= METADATA_POOLED_MAX)
        memset(bitmaps, 0, bitmaps_size(granules));
    return bitmaps;
}

static void register_page(struct page *page, char *start, size_t size, uint64_t *bitmaps) {
    page->start = start;
    page->granules = size / GRANULE;
    page->resident = bitmaps;
    page->aged = bitmaps + bitmap_words(page->granules);
    page->node = (struct tree_node){.minor = (uintptr_t)start};
    tree_insert(&pages.by_address, &page->node);
    pages.count++;
    pages.mapped += size;
}

static void unregister_page(struct page *page) {
    tree_remove(&pages.by_address, &page->node);
    pages.count--;
    pages.mapped -= page_size(page);
    metadata_free(page->resident, bitmaps_size(page->granules));
}

static char *map_covered(size_t size, size_t alignment) {
    char *start = os_map_aligned(size, max_size(alignment, HUGE_OS_PAGE));
    if (!start) start = os_map_aligned(size, alignment);
    if (!start || address_map_cover(start, size)) return start;
    os_unmap(start, size);
    return NULL;
}

static struct page *map_exactly(size_t size, size_t alignment) {
    char *start = map_covered(size, alignment);
    if (!start) return NULL;
    struct page *page = metadata_alloc(sizeof *page);
    uint64_t *bitmaps = page ? new_bitmaps(size / GRANULE) : NULL;
    if (!bitmaps) {
        if (page) metadata_free(page, sizeof *page);
        os_unmap(start, size);
        return NULL;
    }
    *page = (struct page){0};
    os_use_huge_pages(start, size, false);
    register_page(page, start, size, bitmaps);
    return page;
}

/* Pages grow with the heap, since spans merge only within a page and each page costs a mapping. */
static size_t preferred_size(size_t least) {
    if (least >= HUGE_BLOCK || os_address_space_is_scarce()) return least;
    size_t grown = min_size(max_size(pages.mapped * 2, least), GROWN_PAGE_MAX);
    return max_size(least, align_up(grown, HUGE_OS_PAGE));
}

struct page *page_map(size_t size, size_t alignment) {
    size_t least = align_up(max_size(size, options.min_page_size), HUGE_OS_PAGE);
    size_t preferred = preferred_size(least);
    struct page *page = map_exactly(preferred, alignment);
    return page || preferred == least ? page : map_exactly(least, alignment);
}

bool page_unmap(struct page *page) {
    if (!os_unmap(page->start, page_size(page))) return false;
    unregister_page(page);
    metadata_free(page, sizeof *page);
    return true;
}

/* Where the grown page is, or NULL. */
static char *remap(char *start, size_t size, size_t new_size) {
    if (!address_map_cover(start, new_size)) return NULL;
    int error = os_extend(start, size, new_size);
    if (error != ENOMEM) return error ? NULL : start;
    char *target = os_address_space_is_scarce() ? NULL : map_covered(new_size, GRANULE);
    /* If the move fails, the target is not unmapped: another thread may have mapped it again. */
    if (target) return os_move(start, size, target, new_size) ? target : NULL;
    /* There may be no address space for both mappings at once. glibc would still succeed here. */
    if (!address_map_prepare(new_size)) return NULL;
    target = os_remap(start, size, new_size, GRANULE);
    if (target) address_map_cover(target, new_size);
    return target;
}

bool page_grow(struct page *page, size_t size) {
    ASSERT(size > page_size(page) && !page->reserved, "a page grows, and is not the reserve");
    size = align_up(size, HUGE_OS_PAGE);
    /* Checked first, since the address map never frees the leaves that an impossible size would
     * make. */
    if (size - page_size(page) > GROWN_PAGE_MAX && !os_could_map(size - page_size(page)))
        return false;
    uint64_t *bitmaps = new_bitmaps(size / GRANULE);
    if (!bitmaps) return false;
    char *start = remap(page->start, page_size(page), size);
    if (!start) {
        metadata_free(bitmaps, bitmaps_size(size / GRANULE));
        return false;
    }
    memcpy(bitmaps, page->resident, bitmap_words(page->granules) * sizeof *bitmaps);
    unregister_page(page);
    register_page(page, start, size, bitmaps);
    return true;
}

void page_use_huge(struct page *page, bool huge) {
    if (page->is_huge == huge) return;
    page->is_huge = huge;
    os_use_huge_pages(page->start, page_size(page), huge);
}

static struct page *page_of_node(struct tree_node *node) {
    return node ? CONTAINER_OF(node, struct page, node) : NULL;
}

struct page *page_containing(const void *address) {
    struct page *page = page_of_node(tree_floor(&pages.by_address, 0, (uintptr_t)address));
    return page && (uintptr_t)address < (uintptr_t)page_end(page) ? page : NULL;
}

struct page *page_at_or_after(const void *address) {
    return page_of_node(tree_ceiling(&pages.by_address, 0, (uintptr_t)address));
}
