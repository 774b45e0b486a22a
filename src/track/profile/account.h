/* One account: what a site holds under a tag, what it held at the peak, and its churn. A new peak
 * or window only raises a count, and an account catches up with it when it is next used. The
 * ledger's lock guards every account. */
#pragma once

#include "track/profile/curves.h"
#include "track/profile/ledger.h"
#include "track/profile/spells.h"

struct account {
    _Alignas(CACHE_LINE) uint64_t key; /* the site above the tag */
    int64_t live_bytes, live_blocks;
    int64_t peak_bytes, peak_blocks;
    uint32_t peaks, windows; /* how many there had been when it last caught up */
    uint64_t last_period;    /* the latest that had a call */
    uint64_t busy_periods;   /* bit N is set if the period N before that one had a call */
    struct snapshot_churn total, recent;
    struct change curve;
    bool is_gpu;
    spell_list spells;
    uint32_t heaviest_sample;

    /* These are seldom used. */
    struct snapshot_churn earlier;
    uint64_t largest_growth;
    uint32_t doubtful_periods; /* reported so late that they may have been counted already */
    uint32_t next_unused;
};

/* Where a log belongs in the history. */
struct filing {
    struct stamp stamp;
    struct stretch place;
};

/* `count` is how many the heap has had. A log may know of more than the ledger has seen. */
void accounts_note_peaks(uint32_t count);
void accounts_note_gpu_peak(void);
void accounts_begin_window(uint64_t period);

void account_catch_up(struct account *account);

/* There must be room for a change of its curve, and for a spell. Returns whether it took a spell.
 */
bool account_add(struct account *account, const struct filing *filing,
                 const struct ledger_entry *entry);

/* Adds the churn of an account that holds nothing to another's. */
void account_merge(struct account *account, struct account *other);

/* Its site and tag are the process's own numbers. */
struct snapshot_account account_describe(struct account account);
