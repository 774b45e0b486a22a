#include "track/profile/log.h"

#include "config/options.h"
#include "format/level.h"

static void clear(struct profile_log *log) {
    while (log->count) log->entries[--log->count].key = 0;
    log->drift = 0;
}

void log_hand_over(struct profile_log *log) {
    ledger_add(log->entries, log->count);
    log->drift_limit = ledger_drift_limit();
    clear(log);
}

static bool report(struct profile_log *log, const struct ledger_entry *entries, size_t count) {
    if (!ledger_report(entries, count)) return false;
    log->drift_limit = ledger_drift_limit();
    return true;
}

void log_flush(struct profile_log *log) {
    if (report(log, log->entries, log->count)) clear(log);
}

struct ledger_entry *log_add_entry(struct profile_log *log, uint64_t key, uint8_t *slot) {
    if (log->count == LOG_ENTRIES) log_flush(log);
    if (log->count == LOG_ENTRIES) {
        ledger_note_dropped();
        clear(log);
    }
    *slot = (uint8_t)log->count; /* in range even if a signal handler has just filled the log */
    log->count = *slot + 1U;
    log->entries[*slot] = (struct ledger_entry){.key = key};
    return &log->entries[*slot];
}

static void add_growth(struct ledger_entry *entry, uint32_t calls, uint64_t copied, uint64_t size) {
    entry->growths += calls;
    entry->copied_bytes += copied;
    if (size > entry->largest_growth) entry->largest_growth = size;
}

void log_note_doubling(struct ledger_entry *entry, size_t size) {
    if (size > 1) add_growth(entry, 1, size, 2 * (uint64_t)size);
}

static uint32_t blocks_in(const struct block *block) {
    return block->sampled
               ? (uint32_t)sample_blocks(block->size, options.sample_interval, block->number)
               : 1;
}

static bool counts(const struct block *block) {
    return block && block_state_is_numbered(block->state);
}

static struct ledger_entry entry_for_free(const struct block *old) {
    bool is_young = old->number > LOAD_RELAXED(ledger_period.last_number);
    uint32_t blocks = blocks_in(old);
    return (struct ledger_entry){.key = ledger_key(old->site, old->tag),
                                 .frees = blocks,
                                 .short_lived = is_young ? blocks : 0,
                                 .freed_bytes = block_counted_bytes(old)};
}

static struct ledger_entry entry_for_alloc(const struct block *old, const struct block *made) {
    struct ledger_entry entry = {.key = ledger_key(made->site, made->tag),
                                 .calls = blocks_in(made),
                                 .bytes = block_counted_bytes(made)};
    if (old && old->size < made->size)
        add_growth(&entry, entry.calls, old->address == made->address ? 0 : entry.calls * old->size,
                   made->size);
    return entry;
}

/* Returns whether the log is due to be emptied. */
static bool add_to_log(struct profile_log *log, const struct ledger_entry *more) {
    struct ledger_entry *entry = log_entry_for(log, ledger_site(more->key), ledger_tag(more->key));
    entry->calls += more->calls;
    entry->frees += more->frees;
    entry->short_lived += more->short_lived;
    entry->bytes += more->bytes;
    entry->freed_bytes += more->freed_bytes;
    add_growth(entry, more->growths, more->copied_bytes, more->largest_growth);
    return entry->calls >= LOG_MOST_CALLS;
}

static bool is_within_limit(const struct profile_log *log, int64_t bytes) {
    return -log->drift_limit <= bytes && bytes <= log->drift_limit;
}

/* A change that is too large to hold back goes to the ledger by itself. Otherwise a large temporary
 * would empty the log twice. */
static void count_entries(struct profile_log *log, const struct ledger_entry *entries,
                          size_t count) {
    int64_t change = 0;
    for (size_t i = 0; i < count; i++)
        change += (int64_t)(entries[i].bytes - entries[i].freed_bytes);
    if (!is_within_limit(log, change) && report(log, entries, count)) return;
    bool is_due = false;
    for (size_t i = 0; i < count; i++) is_due |= add_to_log(log, &entries[i]);
    log->drift += change;
    if (is_due || !is_within_limit(log, log->drift)) log_flush(log);
}

void log_replace(struct profile_log *log, const struct block *old, const struct block *made) {
    struct ledger_entry entries[2];
    size_t count = 0;
    if (counts(old)) {
        entries[count++] = entry_for_free(old);
        if (!made && log->doubled == log_doubling_key(old->site, old->size))
            log_note_doubling(entries, old->size);
    }
    if (counts(made)) entries[count++] = entry_for_alloc(old, made);
    log->doubled =
        !old && count && !made->sampled ? log_doubling_key(made->site, (made->size + 1) / 2) : 0;
    if (count) count_entries(log, entries, count);
}
