#include "track/profile/accounts.h"

#include "os/private_map.h"

#include <string.h>

enum {
    TAGS = 1 << LEDGER_TAG_BITS,
    CAPACITY = 112 * 1024,
    SLOT_BITS = 18,
    /* The first TAGS accounts hold only the tags' curves. The next TAGS are the tags' accounts of
     * site 0. */
    FIRST_SITELESS = TAGS,
    FIRST_ORDINARY = 2 * TAGS,
    MISSES_BETWEEN_MERGES = CAPACITY / 8,
    RANKS = 2 * 64 + 1,
    /* While the curves have room for fewer than LITTLE_ROOM changes, each new change pays for
     * examining THINNING_PACE old ones. A few rounds of thinning then finish before the room is
     * gone, so no call has to do a whole round. A higher pace makes single calls slower. */
    LITTLE_ROOM = 16 * 1024,
    THINNING_PACE = 64,
    /* The pace for spells is higher, since they may need a dozen rounds to find a slice that is
     * long enough. */
    SPELL_THINNING_PACE = 256,
};

static struct table {
    uint32_t slots[1 << SLOT_BITS]; /* open addressing; an account, or 0 */
    struct account accounts[CAPACITY];
} * table;
_Static_assert(sizeof *table <= 29 * MB, "with curves and spells, a profile stays under 37 MB");

static uint32_t used = FIRST_ORDINARY, first_unused; /* a list of unused accounts, whose key is 0 */
static uint32_t misses_to_merge, next_to_thin, next_spells_to_thin;
static bool were_merged;
static uint64_t unplaced_bytes, merged_curve_bytes; /* see snapshot_profile */

bool accounts_start(void) {
    return curves_start() && spells_start() && (table = os_map_private(sizeof *table));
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

/* Prefetches the slots first, then the accounts and then their spells, so that the cache misses
 * within each pass overlap. */
void accounts_prefetch(const union ledger_item *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&table->slots[home_of(items[i].entry.key)]);
    for (size_t i = 0; i < count; i++) {
        const struct account *account = &table->accounts[table->slots[home_of(items[i].entry.key)]];
        for (size_t at = 0; at < offsetof(struct account, earlier); at += CACHE_LINE)
            __builtin_prefetch((const char *)account + at, 1);
    }
    for (size_t i = 0; i < count; i++)
        spells_prefetch(table->accounts[table->slots[home_of(items[i].entry.key)]].spells);
}

/* The accounts below FIRST_ORDINARY store no key, so that those of unused tags are never touched
 * and take no memory. */
static uint32_t tag_of(uint32_t index) {
    return index < FIRST_ORDINARY ? index % TAGS : ledger_tag(table->accounts[index].key);
}

/* Returns 0 for an account that must not be merged. Otherwise, more calls give a higher rank, and
 * low ranks are merged first. Accounts that held something at a point of the timeline rank above
 * all the rest. */
static unsigned rank_for_merging(struct account *account) {
    account_catch_up(account);
    if (account->live_blocks || account->live_bytes || account->peak_blocks ||
        account->peak_bytes || account->is_gpu)
        return 0;
    bool has_history = account->curve.older || account->curve.error;
    return 64 * (1U + has_history) - (unsigned)__builtin_clzll(account->total.calls | 1);
}

static void merge(uint32_t index) {
    struct account *account = &table->accounts[index];
    account_merge(&table->accounts[FIRST_SITELESS + ledger_tag(account->key)], account);
    merged_curve_bytes += curve_release(&account->curve);
    spells_release(&account->spells);
    *account = (struct account){.next_unused = first_unused};
    first_unused = index;
}

/* Frees 1/8 of the accounts, or as many as hold nothing if that is fewer. */
static COLD void merge_least_used(void) {
    uint32_t counts[RANKS] = {0}, found = 0, highest = 0;
    for (uint32_t i = FIRST_ORDINARY; i < CAPACITY; i++)
        counts[rank_for_merging(&table->accounts[i])]++;
    while (highest < RANKS - 1 && found < CAPACITY / 8) found += counts[++highest];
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
    if (index) first_unused = table->accounts[index].next_unused;
    return index;
}

/* Finds or makes the account with this key. 0 if there is no room. */
static uint32_t index_for(uint64_t key, bool has_calls) {
    if (!ledger_site(key)) return FIRST_SITELESS + ledger_tag(key);
    uint32_t index = *slot_of(key);
    if (LIKELY(index)) return index;
    /* Blocks that found no account were counted under site 0. Their frees must go there too, so an
     * entry with no calls makes no account. */
    if ((unplaced_bytes && !has_calls) || !(index = take_unused())) return 0;
    *slot_of(key) = index;
    table->accounts[index] = (struct account){.key = key};
    return index;
}

/* An entry may add a change to two curves. */
static void make_room_for_changes(void) {
    for (uint32_t work = 0; curves_room() < (work < THINNING_PACE ? LITTLE_ROOM : 2);) {
        work += curve_thin(&table->accounts[next_to_thin].curve);
        if (++next_to_thin < used) continue;
        next_to_thin = 0;
        curves_end_round();
    }
}

/* Call it after each new spell, to leave room for the next one. */
static void make_room_for_spells(void) {
    for (uint32_t work = 0; spells_room() < (work < SPELL_THINNING_PACE ? LITTLE_ROOM : 1);) {
        work += spells_thin(&table->accounts[next_spells_to_thin].spells);
        if (++next_spells_to_thin < used) continue;
        next_spells_to_thin = 0;
        spells_end_round();
    }
}

void accounts_add(const struct filing *filing, const struct ledger_entry *entry) {
    uint32_t tag = ledger_tag(entry->key);
    int64_t change = ledger_change(entry);
    if (change) make_room_for_changes();
    if (change && tag) curve_add(&table->accounts[tag].curve, filing->place, change);
    uint32_t index = index_for(ledger_account_of(entry->key), entry->calls);
    if (UNLIKELY(!index)) unplaced_bytes += (uint64_t)(change < 0 ? -change : change);
    if (account_add(&table->accounts[index ?: FIRST_SITELESS + tag], filing, entry))
        make_room_for_spells();
}

bool accounts_add_gpu(const struct filing *filing, const struct ledger_entry *entry) {
    uint32_t index = index_for(entry->key, true);
    if (!index) return false;
    table->accounts[index].is_gpu = true;
    make_room_for_changes();
    if (account_add(&table->accounts[index], filing, entry)) make_room_for_spells();
    return true;
}

struct accounts_totals accounts_totals(void) {
    int64_t live = 0, peak = 0;
    for (uint32_t i = FIRST_SITELESS; i < used; i++) {
        if (table->accounts[i].is_gpu) continue;
        struct account account = table->accounts[i]; /* a copy of the process should write little */
        account_catch_up(&account);
        live += account.live_bytes;
        peak += account.peak_bytes;
    }
    return (struct accounts_totals){live > 0 ? (uint64_t)live : 0, peak > 0 ? (uint64_t)peak : 0,
                                    unplaced_bytes, merged_curve_bytes};
}

bool accounts_were_merged(void) {
    return were_merged;
}

void accounts_describe(void (*visit)(struct snapshot_account *account, void *context),
                       void *context) {
    for (uint32_t i = FIRST_SITELESS; i < used; i++) {
        if (!table->accounts[i].total.calls) continue;
        struct snapshot_account account = account_describe(table->accounts[i]);
        account.tag = tag_of(i);
        visit(&account, context);
    }
}

void accounts_each_change(void (*visit)(struct snapshot_change *change, void *context),
                          void *context) {
    for (uint32_t i = 0; i < used; i++) {
        const struct account *account = &table->accounts[i];
        bool is_tag = i < FIRST_SITELESS;
        for (const struct change *change = &account->curve; change; change = change_before(change))
            if (change->bytes)
                visit(&(struct snapshot_change){change->bytes, timeline_point_at(change->time_ns),
                                                ledger_site(account->key), tag_of(i), is_tag},
                      context);
    }
}

struct spell_visit {
    uint32_t index;
    void (*visit)(struct snapshot_spell *spell, void *context);
    void *context;
};

static void visit_spell(struct snapshot_spell *spell, void *context) {
    const struct spell_visit *to = context;
    spell->site = ledger_site(table->accounts[to->index].key);
    spell->tag = tag_of(to->index);
    to->visit(spell, to->context);
}

void accounts_each_spell(void (*visit)(struct snapshot_spell *spell, void *context),
                         void *context) {
    for (uint32_t i = FIRST_SITELESS; i < used; i++)
        if (table->accounts[i].total.calls)
            spells_describe(table->accounts[i].spells, &table->accounts[i].total,
                            were_merged && i < FIRST_ORDINARY, visit_spell,
                            &(struct spell_visit){i, visit, context});
}
