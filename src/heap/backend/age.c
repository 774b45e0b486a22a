#include "heap/backend/age.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "os/clock.h"

#include <string.h>

/* Stamps wrap round after this many ticks. At worst, old memory then looks young and waits for
 * another purge_delay. */
enum { STAMPS = 128 };

uint64_t age_tick_ms(void) {
    return options.purge_delay / TICKS_PER_DELAY + (options.purge_delay % TICKS_PER_DELAY != 0) +
           !options.purge_delay;
}

uint8_t age_stamp_now(void) {
    return os_coarse_now_ms() / age_tick_ms() % STAMPS;
}

static uint8_t *stamp_of(const char *address) {
    return &leaf_of(address)->freed_at[offset_in_leaf(address) / PAGE_UNIT];
}

void age_set(struct region region, uint8_t stamp) {
    while (region.start < region.end) {
        size_t size = min_size(region_size(region), LEAF_BYTES - offset_in_leaf(region.start));
        uint8_t *first = stamp_of(region.start);
        memset(first, stamp, stamp_of(region.start + size - 1) + 1 - first);
        region.start += size;
    }
}

struct region age_find_old(struct region region, bool by_age, size_t longest, bool *saw_young) {
    /* A stamp may be nearly a tick older than the free, so the wait is a tick more than a delay. */
    unsigned now = age_stamp_now(), wait = by_age && options.purge_delay ? TICKS_PER_DELAY + 1 : 0;
    struct region old = {region.end, region.end};
    while (old.start > region.start && (old.start == old.end || (uintptr_t)old.start % longest)) {
        unsigned stamp = *stamp_of(old.start - 1);
        bool is_old = stamp != STAMP_KEPT && (now - stamp) % STAMPS >= wait;
        *saw_young |= !is_old && stamp != STAMP_KEPT;
        if (!is_old && old.start < old.end) break;
        old.start = (char *)align_down((uintptr_t)old.start - 1, PAGE_UNIT);
        if (!is_old) old.end = old.start;
    }
    return region_overlap(old, region);
}
