#include "track/profile/accounts.h"

#include "os/private_map.h"

#include <string.h>

enum {
    TAGS = 1 << LEDGER_TAG_BITS,
    CAPACITY = 1 << 17,
    SLOT_BITS = 18,
    /* The first accounts are the tags' sums, and then their accounts of site 0. */
    FIRST_SITELESS = TAGS,
    FIRST_ORDINARY = 2 * TAGS,
    END_OF_LIST = CAPACITY,
    MISSES_BETWEEN_MERGES = CAPACITY / 8,
    PERIODS = 1 << (64 - LEDGER_PERIOD_SHIFT),
};

static struct table {
    uint32_t slots[1 << SLOT_BITS]; /* open addressing; an account, or 0 */
    struct account accounts[CAPACITY];
} * table;
_Static_assert(sizeof *table <= 24 * MB, "with the timeline, a profile stays under 32 MB");

static uint32_t used = FIRST_ORDINARY,
                first_unused; /* unused ones have the key 0, and are listed */
static uint32_t first_changed = END_OF_LIST;
static uint32_t peaks[2]; /* by is_gpu */
static uint32_t recent_period, misses_to_merge;
static bool were_merged;

bool accounts_start(void) {
    return (table = os_map_private(sizeof *table));
}

/* Sites that were made together are often used together, so they stay neighbours. */
static uint32_t home_of(uint64_t key) {
    uint32_t site = ledger_site(key), run = 16;
    uint64_t hash = ((uint64_t)(site / run) * TAGS + ledger_tag(key)) * GOLDEN_RATIO_64;
    return ((uint32_t)(hash >> (64 - SLOT_BITS)) + site % run) % (1 << SLOT_BITS);
}

static uint32_t *slot_of(uint64_t key) {
    uint32_t at = home_of(key);
    while (table->slots[at] && table->accounts[table->slots[at]].key != key)
        at = (at + 1) % (1 << SLOT_BITS);
    return &table->slots[at];
}

/* In two passes, so that the cache misses of each overlap. */
void accounts_prefetch(const struct ledger_entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&table->slots[home_of(entries[i].key)]);
    for (size_t i = 0; i < count; i++) {
        const char *account = (const char *)&table->accounts[table->slots[home_of(entries[i].key)]];
        for (size_t at = 0; at < sizeof(struct account); at += CACHE_LINE)
            __builtin_prefetch(account + at, 1);
    }
}

/* Periods wrap around, so this holds only for a while. A log's entries are seldom older. */
static bool is_just_before(uint32_t period, uint32_t other) {
    return (other - period - 1) % PERIODS < PERIODS / 1024;
}

static void catch_up(struct account *account) {
    if (account->peak != peaks[account->is_gpu]) {
        account->peak = peaks[account->is_gpu];
        account->peak_bytes = account->live_bytes;
        account->peak_blocks = account->live_blocks;
    }
    if (account->recent_period != recent_period) {
        account->recent_period = recent_period;
        account->recent = (struct snapshot_churn){0};
    }
}

static struct account *fixed_account(uint32_t index, uint64_t key) {
    table->accounts[index].key = key;
    return &table->accounts[index];
}

static struct account *siteless(uint32_t tag) {
    return fixed_account(FIRST_SITELESS + tag, tag);
}

/* 0 if it must stay. Otherwise, the more it was used, the higher. */
static unsigned rank_for_merging(struct account *account) {
    catch_up(account);
    bool is_needed = account->live_blocks || account->live_bytes || account->peak_blocks ||
                     account->next_changed || account->timeline_bytes || account->is_gpu;
    return is_needed ? 0 : 64 - (unsigned)__builtin_clzll(account->total.calls | 1);
}

static void merge(uint32_t index) {
    struct account *account = &table->accounts[index], *rest = siteless(ledger_tag(account->key));
    catch_up(rest);
    account->total.periods = account->recent.periods = 0;
    snapshot_churn_add(&rest->total, &account->total);
    snapshot_churn_add(&rest->recent, &account->recent);
    *account = (struct account){.last_period = first_unused};
    first_unused = index;
}

/* Frees an eighth of the accounts, if so many hold nothing. */
static COLD void merge_least_used(void) {
    uint32_t counts[65] = {0}, found = 0, highest = 0;
    for (uint32_t i = FIRST_ORDINARY; i < CAPACITY; i++)
        counts[rank_for_merging(&table->accounts[i])]++;
    while (highest < 64 && found < CAPACITY / 8) found += counts[++highest];
    memset(table->slots, 0, sizeof table->slots);
    for (uint32_t i = FIRST_ORDINARY; i < CAPACITY; i++) {
        unsigned rank = rank_for_merging(&table->accounts[i]);
        if (rank && rank <= highest)
            merge(i);
        else
            *slot_of(table->accounts[i].key) = i;
    }
    misses_to_merge = found < MISSES_BETWEEN_MERGES ? MISSES_BETWEEN_MERGES : 0;
    were_merged = true;
}

static uint32_t take_unused(void) {
    if (used < CAPACITY) return used++;
    if (!first_unused && !misses_to_merge--) merge_least_used();
    uint32_t index = first_unused;
    if (index) first_unused = table->accounts[index].last_period;
    return index;
}

static struct account *account_for(uint64_t key, bool has_calls) {
    if (!ledger_site(key)) return siteless(ledger_tag(key));
    uint32_t index = *slot_of(key);
    if (index) return &table->accounts[index];
    /* Blocks that found no room for their account are freed from where they were counted. */
    if (were_merged && !has_calls) return siteless(ledger_tag(key));
    if (!(index = take_unused())) return siteless(ledger_tag(key));
    *slot_of(key) = index;
    table->accounts[index] = (struct account){.key = key};
    return &table->accounts[index];
}

static void change_live(struct account *account, const struct ledger_entry *entry) {
    catch_up(account);
    account->live_bytes += (int64_t)(entry->bytes - entry->freed_bytes);
    account->live_blocks += (int64_t)entry->calls - entry->frees;
    if (account->next_changed || entry->bytes == entry->freed_bytes) return;
    account->next_changed = first_changed;
    first_changed = (uint32_t)(account - table->accounts);
}

static void add_to(struct account *account, uint32_t period, const struct ledger_entry *entry) {
    change_live(account, entry);
    bool is_new_period = entry->calls && (!account->total.periods ||
                                          !is_just_before(period, account->last_period + 1));
    if (is_new_period) account->last_period = period;
    struct snapshot_churn churn = {entry->calls,   entry->bytes,        entry->short_lived,
                                   entry->growths, entry->copied_bytes, is_new_period};
    snapshot_churn_add(&account->total, &churn);
    if (!is_just_before(period, recent_period)) snapshot_churn_add(&account->recent, &churn);
    if (entry->largest_growth > account->largest_growth)
        account->largest_growth = entry->largest_growth;
}

void accounts_add(uint64_t key, uint32_t period, const struct ledger_entry *entry) {
    uint32_t tag = ledger_tag(key);
    if (tag) change_live(fixed_account(tag, ACCOUNT_WHOLE_TAG | tag), entry);
    add_to(account_for(key, entry->calls), period, entry);
}

bool accounts_add_gpu(uint64_t key, uint32_t period, const struct ledger_entry *entry) {
    struct account *account = account_for(key, entry->calls);
    if (account->key != key) return false;
    account->is_gpu = true;
    add_to(account, period, entry);
    return true;
}

void accounts_note_peak(bool of_gpu) {
    peaks[of_gpu]++;
}

void accounts_begin_recent(uint32_t period) {
    recent_period = period;
}

void accounts_each_changed(bool forgets, void (*visit)(struct account *account, void *context),
                           void *context) {
    for (uint32_t index = first_changed; index != END_OF_LIST;) {
        struct account *account = &table->accounts[index];
        index = account->next_changed;
        if (forgets) account->next_changed = 0;
        visit(account, context);
    }
    if (forgets) first_changed = END_OF_LIST;
}

static uint64_t at_least_zero(int64_t amount) {
    return amount > 0 ? (uint64_t)amount : 0;
}

void accounts_describe(void (*visit)(struct snapshot_account *account, void *context),
                       void *context) {
    for (uint32_t i = FIRST_SITELESS; i < used; i++) {
        if (!table->accounts[i].total.calls) continue;
        struct account account = table->accounts[i];
        catch_up(&account);
        visit(&(struct snapshot_account){ledger_site(account.key), ledger_tag(account.key),
                                         at_least_zero(account.live_bytes),
                                         at_least_zero(account.live_blocks),
                                         at_least_zero(account.peak_bytes),
                                         at_least_zero(account.peak_blocks), account.largest_growth,
                                         account.total, account.recent},
              context);
    }
}

bool accounts_were_merged(void) {
    return were_merged;
}
