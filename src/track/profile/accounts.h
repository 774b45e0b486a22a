/* An account for each site and tag: what it holds, what it held at the peak, and its churn. There
 * is room for a fixed number. Beyond that, the least used of those that hold nothing are merged
 * into their tag's account of site 0. The ledger's lock guards them. */
#pragma once

#include "track/profile/ledger.h"

struct account {
    uint64_t key; /* the site above the tag; ACCOUNT_WHOLE_TAG is set in a tag's sum */
    int64_t live_bytes, live_blocks;
    int64_t timeline_bytes; /* how much of live_bytes the timeline knows of */
    uint32_t next_changed;  /* not 0 while it is in the list of those that have changed */

    bool is_gpu;

    /* Read these through accounts_describe. */
    uint32_t last_period, recent_period, peak;
    int64_t peak_bytes, peak_blocks;
    uint64_t largest_growth;
    struct snapshot_churn total, recent;
};

#define ACCOUNT_WHOLE_TAG ((uint64_t)1 << LEDGER_PERIOD_SHIFT)

bool accounts_start(void);
void accounts_prefetch(const struct ledger_entry *entries, size_t count);
void accounts_add(uint64_t key, uint32_t period, const struct ledger_entry *entry);

/* The same for a site of GPU objects. Its account is in no tag's sum, and is never merged. False if
 * there is no room for it. */
bool accounts_add_gpu(uint64_t key, uint32_t period, const struct ledger_entry *entry);

/* These take constant time: an account catches up when it is next written. */
void accounts_note_peak(bool of_gpu);
void accounts_begin_recent(uint32_t period);

/* Visits those whose live bytes have changed since the last visit that `forgets`. */
void accounts_each_changed(bool forgets, void (*visit)(struct account *account, void *context),
                           void *context);

/* Visits each site's account. Its site and tag are the process's own numbers. */
void accounts_describe(void (*visit)(struct snapshot_account *account, void *context),
                       void *context);
bool accounts_were_merged(void);
