/* The profile that all threads share: the totals, the peak, the periods, and through them the
 * accounts and the timeline. One lock guards it, and is taken only in a critical section. */
#pragma once

#include "base/base.h"
#include "format/profile.h"

#include <stdatomic.h>

/* What one site did under one tag, in one period. */
struct ledger_entry {
    uint64_t key;
    uint32_t calls, frees, short_lived, growths;
    uint64_t bytes, freed_bytes, copied_bytes, largest_growth;
};

enum { LEDGER_TAG_BITS = 8, LEDGER_PERIOD_SHIFT = LEDGER_TAG_BITS + 26 };

/* Relaxed: a call that races the end of a period may count in either. */
extern HIDDEN struct ledger_period {
    _Alignas(CACHE_LINE) _Atomic uint64_t key; /* its number, shifted; never 0 once started */
    _Atomic uint64_t last_number;              /* the last allocation before it */
} ledger_period;

ALWAYS_INLINE uint64_t ledger_key(uint32_t site, uint32_t tag) {
    return LOAD_RELAXED(ledger_period.key) | (uint64_t)site << LEDGER_TAG_BITS | tag;
}

static inline uint32_t ledger_site(uint64_t key) {
    return (uint32_t)(key % ((uint64_t)1 << LEDGER_PERIOD_SHIFT) >> LEDGER_TAG_BITS);
}

static inline uint32_t ledger_tag(uint64_t key) {
    return key % (1 << LEDGER_TAG_BITS);
}

/* What the ledger asks of the tracker. */
struct ledger_sources {
    uint64_t (*last_number)(void);
    size_t (*thread_count)(void);
};

/* Without memory there is no profile, and the rest do nothing. */
void ledger_start(struct ledger_sources given);
bool ledger_exists(void);

/* Fails in a signal handler that interrupted Sumac, and if the holder has been stopped. */
bool ledger_lock(void);
void ledger_unlock(void);
void ledger_note_dropped(void);

/* The rest need the lock, or the world stopped. */

/* Returns by how much a thread's live bytes may change before it must come again. */
int64_t ledger_add(const struct ledger_entry *entries, size_t count);
void ledger_check_peak(void);

/* Counts an entry of GPU objects, which have totals and a peak of their own. */
void ledger_add_gpu(const struct ledger_entry *entry);

/* Ends the second, and adds a point to the timeline, if those are due. */
void ledger_keep_time(void);
void ledger_end_frame(void);
void ledger_set_resident(uint64_t resident_bytes, uint64_t outside_bytes);

/* Begins the recent counts again, and adds a point, at which a report can cut the timeline. Returns
 * its time, as os_now_ns gives it. */
uint64_t ledger_note_flag(void);

/* Brings the timeline up to this moment, and returns the totals. */
struct snapshot_profile ledger_summarise(void);

/* Turns a time of os_now_ns into one since the game started. */
uint64_t ledger_game_time(uint64_t time_ns);
