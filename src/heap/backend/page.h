/* Pages: the mappings, of at least min_page_size, that spans are cut from. All under the tree
 * lock. A free granule that is not marked resident reads as zero. */
#pragma once

#include "heap/backend/span.h"

#define HUGE_OS_PAGE (2 * MB)

struct region {
    char *start;
    size_t size;
};

struct page {
    struct tree_node node; /* among all pages, by address */
    char *start;
    size_t granules;
    uint64_t *resident; /* free granules that have been used since they were last purged */
    uint64_t *aged;     /* those that were resident at housekeeping's last visit too */
    bool reserved;      /* made by the option `reserve`, and never purged */
    bool is_huge;       /* whether huge pages are enabled for it */
};

struct pages {
    struct tree by_address;
    size_t count;
    size_t mapped; /* bytes */
};
extern HIDDEN struct pages pages;

/* A page of at least `size` bytes, or NULL. */
struct page *page_map(size_t size, size_t alignment);

/* False if the kernel refused, and the page is still there. */
bool page_unmap(struct page *page);

/* Grows a page to at least `size` bytes, which may move it. False leaves it as it was. */
bool page_grow(struct page *page, size_t size);

/* Sets whether the page's next faults may take huge pages. While they may, khugepaged also refills
 * purged ranges in the background. */
void page_use_huge(struct page *page, bool huge);

struct page *page_containing(const void *address);
struct page *page_at_or_after(const void *address);

static inline size_t page_size(const struct page *page) {
    return page->granules * GRANULE;
}

static inline char *page_end(const struct page *page) {
    return page->start + page_size(page);
}

static inline struct page *page_after(const struct page *page) {
    return page_at_or_after(page_end(page));
}

static inline size_t granule_in_page(const struct page *page, const char *address) {
    return (size_t)(address - page->start) / GRANULE;
}

static inline bool span_fills_page(const struct span *span) {
    return span->granules == span->page->granules;
}
