#include "heap/backend/age.h"

#include "config/options.h"
#include "heap/backend/address_map.h"
#include "os/clock.h"

#include <string.h>

/* Stamps wrap round. At worst, that makes old memory wait once more. */
enum { STAMPS = 128 };

/* A stamp may be nearly a tick older than the free, so the usual wait is one more than a delay. The
 * longer one still has a freed level back within three delays, by way of the caches. */
enum { USUAL_WAIT = TICKS_PER_DELAY + 1, LONG_WAIT = 2 * TICKS_PER_DELAY };
enum { SOON_TICKS = 4 * TICKS_PER_DELAY, LONG_WAIT_LASTS_TICKS = 30 * TICKS_PER_DELAY };

#define NOTICEABLE MB

/* Estimates, which order nothing. */
static _Atomic size_t purged_lately, wanted_again;
static _Atomic uint64_t last_purge, long_wait_ends;

uint64_t age_tick_ms(void) {
    return options.purge_delay / TICKS_PER_DELAY + (options.purge_delay % TICKS_PER_DELAY != 0) +
           !options.purge_delay;
}

static uint64_t ticks_now(void) {
    return os_coarse_now_ms() / age_tick_ms();
}

uint8_t age_stamp_now(void) {
    return ticks_now() % STAMPS;
}

static uint8_t *stamp_of(const char *address) {
    return &leaf_of(address)->freed_at[index_in_leaf(address)];
}

void age_set(struct region region, uint8_t stamp) {
    for (size_t count; region.start < region.end; region.start += count * GRANULE) {
        count =
            min_size(region_size(region) / GRANULE, LEAF_GRANULES - index_in_leaf(region.start));
        memset(stamp_of(region.start), stamp, count);
    }
}

unsigned age_wait_ticks(void) {
    if (!options.purge_delay) return 0;
    return ticks_now() < LOAD_RELAXED(long_wait_ends) ? LONG_WAIT : USUAL_WAIT;
}

void age_note_purge(size_t bytes) {
    STORE_RELAXED(last_purge, ticks_now());
    ADD_RELAXED(purged_lately, bytes);
}

void age_note_growth(size_t bytes) {
    size_t purged = LOAD_RELAXED(purged_lately);
    if (purged < NOTICEABLE) return;
    uint64_t now = ticks_now();
    bool soon = now - LOAD_RELAXED(last_purge) <= SOON_TICKS;
    if (soon && ADD_RELAXED(wanted_again, bytes) + bytes < purged / 2) return;
    if (soon) STORE_RELAXED(long_wait_ends, now + LONG_WAIT_LASTS_TICKS);
    STORE_RELAXED(purged_lately, 0);
    STORE_RELAXED(wanted_again, 0);
}

struct region age_find_old(struct region region, unsigned ticks, size_t longest, bool *saw_young) {
    unsigned now = age_stamp_now();
    struct region old = {region.end, region.end};
    for (; old.start > region.start; old.start -= GRANULE) {
        if (old.start < old.end && (uintptr_t)old.start % longest == 0) break;
        unsigned stamp = *stamp_of(old.start - GRANULE);
        if (stamp != STAMP_KEPT && (now - stamp) % STAMPS >= ticks) continue;
        *saw_young |= stamp != STAMP_KEPT;
        if (old.start < old.end) break;
        old.end -= GRANULE;
    }
    return old;
}
