#include "heap/page.h"

#include "heap/address_map.h"
#include "heap/metadata.h"
#include "os/map.h"
#include "os/options.h"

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
    /* Long ones are fresh mappings, and may be far longer than the game will ever touch. */
    if (bitmaps && bitmaps_size(granules) <= METADATA_POOLED_MAX)
        memset(bitmaps, 0, bitmaps_size(granules));
    return bitmaps;
}

static void place(struct page *page, char *start, size_t size, uint64_t *bitmaps) {
    page->start = start;
    page->granules = size / GRANULE;
    page->resident = bitmaps;
    page->aged = bitmaps + bitmap_words(page->granules);
    page->node = (struct tree_node){.address = (uintptr_t)start};
    tree_insert(&pages.by_address, &page->node);
    pages.count++;
    pages.mapped += size;
}

static void unplace(struct page *page) {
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
    place(page, start, size, bitmaps);
    return page;
}

/* Pages grow with the heap: spans merge only within one, and each costs a mapping. */
static size_t roomy_size(size_t least) {
    if (least >= HUGE_BLOCK || os_address_space_is_scarce()) return least;
    size_t grown = min_size(max_size(pages.mapped * 2, least), GROWN_PAGE_MAX);
    return max_size(least, align_up(grown, HUGE_OS_PAGE));
}

struct page *page_map(size_t size, size_t alignment) {
    size_t least = align_up(max_size(size, options.min_page_size), HUGE_OS_PAGE);
    size_t roomy = roomy_size(least);
    struct page *page = map_exactly(roomy, alignment);
    return page || roomy == least ? page : map_exactly(least, alignment);
}

bool page_unmap(struct page *page) {
    if (!os_unmap(page->start, page_size(page))) return false;
    unplace(page);
    metadata_free(page, sizeof *page);
    return true;
}

/* Where the grown page is, or NULL. */
static char *remap(char *start, size_t size, size_t new_size) {
    if (!address_map_cover(start, new_size)) return NULL;
    int error = os_extend(start, size, new_size);
    if (error != ENOMEM) return error ? NULL : start;
    char *target = os_address_space_is_scarce() ? NULL : map_covered(new_size, GRANULE);
    /* A failed move leaves the target's addresses alone: they may be another thread's by now. */
    if (target) return os_move(start, size, target, new_size) ? target : NULL;
    /* There may be no room for both at once, and glibc would not need it. */
    if (!address_map_prepare(new_size)) return NULL;
    target = os_remap(start, size, new_size, GRANULE);
    if (target) address_map_cover(target, new_size);
    return target;
}

bool page_grow(struct page *page, size_t size) {
    size = align_up(size, HUGE_OS_PAGE);
    /* Asked first, since the address map never gives back what it made for an absurd size. */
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
    unplace(page);
    place(page, start, size, bitmaps);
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
