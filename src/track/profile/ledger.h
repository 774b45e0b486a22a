/* The profile that all threads share: the totals, the peak, the periods, and through them the
 * accounts and the timeline. They change only in a critical section, under the lock of a backlog
 * (track/threads/backlog.h). */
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

/* Without memory there is no profile, and the rest do nothing. */
void ledger_start(void);
bool ledger_exists(void);

/* These three never wait, and may be done a little later by another thread. They fail only as
 * backlog_do does. The first counts entries, and then checks for a new peak. */
bool ledger_report(const struct ledger_entry *entries, size_t count);

/* Counts an entry of GPU objects, which have totals and a peak of their own. */
bool ledger_report_gpu(const struct ledger_entry *entry);
bool ledger_end_frame(void);

/* By how much a thread's live bytes may change before it must report again. */
int64_t ledger_drift_limit(void);
void ledger_note_dropped(void);

/* See backlog_lock. */
bool ledger_lock(void);
void ledger_unlock(void);

/* The rest need the lock. */
void ledger_add(const struct ledger_entry *entries, size_t count);
void ledger_check_peak(void);

/* Ends the second, and adds a point to the timeline, if those are due. */
void ledger_keep_time(void);
void ledger_set_resident(uint64_t resident_bytes, uint64_t outside_bytes);

/* Begins the recent counts again, and adds a point, at which a report can cut the timeline. Returns
 * its time, as os_now_ns gives it. */
uint64_t ledger_note_flag(void);

/* Brings the timeline up to this moment, and returns the totals. */
struct snapshot_profile ledger_summarise(void);

/* Turns a time of os_now_ns into one since the game started. */
uint64_t ledger_game_time(uint64_t time_ns);
