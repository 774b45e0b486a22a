/* An account records what one site holds under one tag, what it held at the peak, and its churn. A
 * new peak or window only raises a global count. An account saves its values for that peak or
 * window when it is next used, which is called catching up. The ledger's lock guards every
 * account. */
#pragma once

#include "track/profile/curves.h"
#include "track/profile/ledger.h"
#include "track/profile/spells.h"

struct account {
    _Alignas(CACHE_LINE) uint64_t key; /* the site above the tag */
    int64_t live_bytes, live_blocks;
    int64_t peak_bytes, peak_blocks;
    uint32_t peaks, windows; /* the global counts when the account last caught up */
    uint64_t last_period;    /* the latest period that had a call */
    uint64_t busy_periods;   /* bit N: the period last_period - N had a call */
    struct snapshot_churn total, recent;
    struct change curve;
    bool is_gpu;
    spell_list spells;
    uint32_t heaviest_sample;

    /* These are seldom used. */
    struct snapshot_churn earlier;
    uint64_t largest_growth;
    uint32_t doubtful_periods; /* periods reported so late that they may be counted twice */
    uint32_t next_unused;
};

/* Where a log belongs in the history. */
struct filing {
    struct stamp stamp;
    struct stretch place;
};

/* `count` is how many peaks the heap has had. A log may know of more peaks than the ledger has
 * seen. */
void accounts_note_peaks(uint32_t count);
void accounts_note_gpu_peak(void);
void accounts_begin_window(uint64_t period);

void account_catch_up(struct account *account);

/* Adds a log's entry to the account. curves_room and spells_room must both be above 0. Returns
 * whether a new spell was used. */
bool account_add(struct account *account, const struct filing *filing,
                 const struct ledger_entry *entry);

/* Adds the churn of `other`, which must hold nothing, to `account`. */
void account_merge(struct account *account, struct account *other);

/* The result has the process's own numbers for the site and tag, and not a snapshot's. */
struct snapshot_account account_describe(struct account account);
