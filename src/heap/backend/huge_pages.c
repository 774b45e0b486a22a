#include "heap/backend/huge_pages.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/map.h"

/* A huge fault that takes longer than this was slower than the small faults that it replaces. */
enum { STALL_NS = 1000000 };

/* The kernel keeps all of a huge OS page allocated while any part of it is mapped, although RSS
 * counts only that part. So a huge OS page is split once this much of it has been purged, and what
 * leaves RSS is then really free. A smaller hole is not worth a split, which stops every thread
 * that touches the huge OS page meanwhile. */
#define WORTH_SPLITTING (HUGE_OS_PAGE / 4)

/* How many more granules can be purged from the huge OS page at `address` before it is split, or 0
 * if the memory there is not huge. Relaxed: a stale count costs only a system call or some
 * memory. */
static _Atomic uint16_t *count_of(const char *address) {
    return &leaf_of(address)->huge[offset_in_leaf(address) / HUGE_OS_PAGE];
}

void huge_pages_allow(struct region region) {
    struct region whole = region_inner(region, HUGE_OS_PAGE);
    if (!region_size(whole) || options.huge_pages == HUGE_PAGES_OFF) return;
    for (char *at = whole.start; at < whole.end; at += HUGE_OS_PAGE)
        STORE_RELAXED(*count_of(at), WORTH_SPLITTING / GRANULE);
    os_use_huge_pages(whole.start, region_size(whole), true);
}

static void stop_allowing(struct region region) {
    struct region whole = region_inner(region, HUGE_OS_PAGE);
    if (region_size(whole) && options.huge_pages == HUGE_PAGES_AUTO)
        os_use_huge_pages(whole.start, region_size(whole), false);
}

void huge_pages_fault_in(struct region region) {
    huge_pages_allow(region);
    os_prefault(region.start, region_size(region));
    stop_allowing(region);
}

char *huge_pages_fault_in_while_quick(struct region whole, bool *stalled) {
    huge_pages_allow(whole);
    char *at = whole.start;
    for (; at < whole.end && !*stalled; at += HUGE_OS_PAGE) {
        uint64_t began = os_now_ns();
        os_prefault(at, HUGE_OS_PAGE);
        *stalled = os_now_ns() - began > STALL_NS;
    }
    stop_allowing(whole);
    return at;
}

void huge_pages_forget(struct region region) {
    char *at = (char *)align_down((uintptr_t)region.start, HUGE_OS_PAGE);
    for (; at < region.end; at += HUGE_OS_PAGE) {
        size_t left = LOAD_RELAXED(*count_of(at)) * GRANULE;
        if (!left) continue;
        if (options.huge_pages == HUGE_PAGES_ON) os_use_huge_pages(at, HUGE_OS_PAGE, false);
        struct region part = region_overlap(region, (struct region){at, at + HUGE_OS_PAGE});
        size_t size = region_size(part);
        STORE_RELAXED(*count_of(at), (left - min_size(left, size)) / GRANULE);
        if (size >= left && size < HUGE_OS_PAGE) os_split_huge_page(part.start, size);
    }
}

bool huge_pages_purge(struct region region) {
    ASSERT(!os_in_locked_section(), "no lock is held while the kernel purges");
    huge_pages_forget(region);
    return os_purge(region.start, region_size(region));
}
