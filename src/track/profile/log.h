/* A thread's log of what it has allocated and freed, summed by site. The thread writes it in a
 * critical section, and now and then empties it into the ledger, so that counting a call writes no
 * shared memory. */
#pragma once

#include "track/core/block.h"
#include "track/profile/ledger.h"

enum { LOG_ENTRIES = 256, LOG_SLOTS = 1024, LOG_MOST_CALLS = 16384 };

struct profile_log {
    int64_t drift, drift_limit; /* how far live bytes have moved since it was last emptied */
    uint64_t doubled;           /* what the last call would have doubled, if it was an allocation */
    uint32_t count;
    uint8_t slots[LOG_SLOTS]; /* by site: the entry that it had last */
    struct ledger_entry entries[LOG_ENTRIES];
};

struct ledger_entry *log_add_entry(struct profile_log *log, uint64_t key, uint8_t *slot);
void log_flush(struct profile_log *log);

/* The same for any thread's log, with the world stopped and the ledger locked, and with no check of
 * the peak. */
void log_hand_over(struct profile_log *log);

void log_note_doubling(struct ledger_entry *entry, size_t size);

/* For any block, sampled ones too. A resize is both at once; otherwise one is NULL. */
void log_replace(struct profile_log *log, const struct block *old, const struct block *made);

ALWAYS_INLINE struct ledger_entry *log_entry_for(struct profile_log *log, uint32_t site,
                                                 uint32_t tag) {
    uint64_t key = ledger_key(site, tag);
    uint8_t *slot = &log->slots[(site + tag) % LOG_SLOTS];
    struct ledger_entry *entry = &log->entries[*slot];
    return LIKELY(entry->key == key) ? entry : log_add_entry(log, key, slot);
}

/* A C++ container grows by making a block of twice the size, less a string's terminator, and then
 * freeing the old one, which came from the same site. */
ALWAYS_INLINE uint64_t log_doubling_key(uint32_t site, uint64_t old_size) {
    return old_size << 26 | site;
}

/* These two are for blocks that are not samples. */
ALWAYS_INLINE void log_alloc(struct profile_log *log, uint32_t site, uint32_t tag, size_t size) {
    struct ledger_entry *entry = log_entry_for(log, site, tag);
    entry->bytes += size;
    log->doubled = log_doubling_key(site, (size + 1) / 2);
    log->drift += (int64_t)size;
    if (UNLIKELY(++entry->calls == LOG_MOST_CALLS || log->drift > log->drift_limit)) log_flush(log);
}

ALWAYS_INLINE void log_free(struct profile_log *log, uint32_t site, uint32_t tag, size_t size,
                            uint64_t number) {
    struct ledger_entry *entry = log_entry_for(log, site, tag);
    entry->frees++;
    entry->freed_bytes += size;
    entry->short_lived += number > LOAD_RELAXED(ledger_period.last_number);
    if (UNLIKELY(log->doubled == log_doubling_key(site, size))) log_note_doubling(entry, size);
    log->doubled = 0;
    log->drift -= (int64_t)size;
    if (UNLIKELY(log->drift < -log->drift_limit)) log_flush(log);
}
