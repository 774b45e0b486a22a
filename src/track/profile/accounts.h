/* The table of accounts, with one for each site and tag. There is room for about 114,000. Beyond
 * that, the least used accounts that hold nothing are merged into their tag's account of site 0,
 * which reports call Undetermined. The ledger's lock guards the table. */
#pragma once

#include "track/profile/account.h"

bool accounts_start(void);
void accounts_prefetch(const union ledger_item *items, size_t count);
void accounts_add(const struct filing *filing, const struct ledger_entry *entry);

/* Like accounts_add, for a site of GPU objects. Such an account is in no tag's curve, and is never
 * merged. False if there is no room for the account. */
bool accounts_add_gpu(const struct filing *filing, const struct ledger_entry *entry);

/* The totals of the heap's blocks, without GPU objects. */
struct accounts_totals {
    uint64_t live_bytes, peak_bytes;
    uint64_t unplaced_bytes, merged_curve_bytes; /* see snapshot_profile */
};
struct accounts_totals accounts_totals(void);
bool accounts_were_merged(void);

/* These functions visit in no particular order. Sites and tags have the process's own numbers. */
void accounts_describe(void (*visit)(struct snapshot_account *account, void *context),
                       void *context);
void accounts_each_change(void (*visit)(struct snapshot_change *change, void *context),
                          void *context);
void accounts_each_spell(void (*visit)(struct snapshot_spell *spell, void *context), void *context);
