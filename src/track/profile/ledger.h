/* The ledger is the part of the profile that all threads share: the totals, the peak, the accounts
 * and the timeline. They change only in a critical section, under a backlog's lock
 * (track/threads/backlog.h). Logs may arrive in any order, since each is filed by its stamp. */
#pragma once

#include "format/profile.h"
#include "track/profile/gauge.h"
#include "track/profile/moment.h"

/* What one site did under one tag, in one log. */
struct ledger_entry {
    uint64_t key; /* the turn, the site and the tag; never 0 */
    uint32_t calls, frees, short_lived, growths;
    uint64_t bytes, freed_bytes, copied_bytes, largest_growth;
    uint32_t heaviest_sample; /* the most blocks that one of the calls stands for, or 0 */
};

struct ledger_heading {
    uint64_t no_key; /* 0, where an entry has its key */
    struct stamp stamp;
    struct gauge_reading highest; /* the highest reading that the thread saw */
    bool ends_at_peak;            /* the log's last call made a new peak */
};

union ledger_item {
    struct ledger_heading heading;
    struct ledger_entry entry;
};

enum { LEDGER_TAG_BITS = 8 };

ALWAYS_INLINE uint64_t ledger_account_key(uint32_t site, uint32_t tag) {
    return (uint64_t)site << LEDGER_TAG_BITS | tag;
}

static inline uint64_t ledger_account_of(uint64_t key) {
    return key % (UINT64_C(1) << TURN_SHIFT);
}

static inline uint32_t ledger_site(uint64_t key) {
    return (uint32_t)(ledger_account_of(key) >> LEDGER_TAG_BITS);
}

static inline uint32_t ledger_tag(uint64_t key) {
    return key % (1 << LEDGER_TAG_BITS);
}

static inline int64_t ledger_change(const struct ledger_entry *entry) {
    return (int64_t)(entry->bytes - entry->freed_bytes);
}

/* If there is no memory for the ledger, there is no profile, and the functions that report to it do
 * nothing. */
void ledger_start(void);
bool ledger_exists(void);

/* The functions from here to ledger_note_dropped never wait. If the ledger is locked, another
 * thread does their work a little later.
 *
 * ledger_report takes a log, which is a heading and then entries. It fails only when backlog_do
 * does. */
bool ledger_report(const union ledger_item *items, size_t count);

/* GPU objects have totals and a peak of their own. */
void ledger_report_gpu(struct ledger_entry entry);

/* Call it before moment_count_window, so that no log names a window that the ledger lacks. */
void ledger_begin_window(struct window window);

/* For a thread that cannot date a reading of the gauge. `undated` counts only towards the highest
 * reading of the whole run, and `bytes` is what the gauge showed at `time_ns`. */
void ledger_add_reading(struct gauge_reading undated, uint64_t time_ns, int64_t bytes);

/* Adds a point to the timeline. Begin a new turn first, or threads' logs will run across it. */
void ledger_add_point(uint64_t time_ns, bool is_flag);
void ledger_add_frame(void);
void ledger_set_resident(uint64_t resident_bytes, uint64_t outside_bytes);

/* Records that some calls could not be counted, or were counted at the wrong moment. */
void ledger_note_dropped(void);

/* See backlog_lock. */
bool ledger_lock(void);
void ledger_unlock(void);

/* The remaining functions need ledger_lock. */
void ledger_add(const union ledger_item *items, size_t count);

/* Visits the starts of the latest windows, oldest first. */
void ledger_each_mark(void (*visit)(const struct snapshot_mark *mark, void *context),
                      void *context);

/* Ends the timeline at this moment, and returns the totals. Every log must be in. `resident_bytes`
 * is 0 if it is not known. */
struct snapshot_profile ledger_summarise(uint64_t resident_bytes, uint64_t outside_bytes);
