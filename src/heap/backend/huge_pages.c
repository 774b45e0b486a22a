#include "heap/backend/huge_pages.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/residency.h"

#define FIRST_BACKOFF (4 * MB)
#define LONGEST_BACKOFF (256 * MB)

enum { STALL_NS = 1000000 }; /* about what the small faults take that a huge one saves */

/* Bytes of new memory. Estimates, which order nothing. */
static _Atomic size_t last_backoff, backoff_left;

bool huge_pages_are_wanted(void) {
    if (options.huge_pages != HUGE_PAGES_AUTO) return options.huge_pages == HUGE_PAGES_ON;
    return !LOAD_RELAXED(backoff_left);
}

void huge_pages_note_small(size_t bytes) {
    size_t left = LOAD_RELAXED(backoff_left);
    if (left) STORE_RELAXED(backoff_left, left - min_size(left, bytes));
}

static _Atomic bool *flag_of(const char *address) {
    return &leaf_of(address)->huge[index_in_leaf(address) / (HUGE_OS_PAGE / GRANULE)];
}

void huge_pages_turn_on(struct region region) {
    for (char *at = region.start; at < region.end; at += HUGE_OS_PAGE)
        STORE_RELAXED(*flag_of(at), true);
    os_use_huge_pages(region.start, region_size(region), true);
}

void huge_pages_turn_off(struct region region) {
    struct region was_on = {0};
    char *at = (char *)align_down((uintptr_t)region.start, HUGE_OS_PAGE);
    for (; at < region.end; at += HUGE_OS_PAGE) {
        if (!LOAD_RELAXED(*flag_of(at))) continue;
        STORE_RELAXED(*flag_of(at), false);
        was_on = (struct region){was_on.start ?: at, at + HUGE_OS_PAGE};
    }
    if (was_on.start) os_use_huge_pages(was_on.start, region_size(was_on), false);
}

/* Touching locks only this mapping in the kernel, where populating locks them all. */
bool huge_pages_fault_in(char *start) {
    uint64_t began = os_now_ns();
    *(volatile char *)start = 0;
    bool stalled = os_now_ns() - began > STALL_NS;
    bool is_huge = os_resident_bytes(start + HUGE_OS_PAGE - os_page_size(), os_page_size());
    for (size_t at = 0; !is_huge && at < HUGE_OS_PAGE; at += os_page_size())
        ((volatile char *)start)[at] = 0;

    size_t last = LOAD_RELAXED(last_backoff);
    bool quick = is_huge && !stalled;
    STORE_RELAXED(last_backoff,
                  quick ? last / 2 : min_size(max_size(2 * last, FIRST_BACKOFF), LONGEST_BACKOFF));
    if (!quick) STORE_RELAXED(backoff_left, LOAD_RELAXED(last_backoff));
    return quick || options.huge_pages == HUGE_PAGES_ON;
}

bool huge_pages_purge(struct region region) {
    ASSERT(!os_in_locked_section(), "no lock is held while the kernel purges");
    huge_pages_turn_off(region);
    return os_purge(region.start, region_size(region));
}
