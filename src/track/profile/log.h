/* A thread's log of what it has allocated and freed, summed by site. The thread writes it in a
 * critical section, so that counting a small call writes no shared memory. A log covers one turn
 * (moment.h) and one step of the timeline. The thread hands it to the ledger at its first call
 * after those, or when it is full. */
#pragma once

#include "track/core/block.h"
#include "track/profile/ledger.h"

enum { LOG_ITEMS = 256, LOG_SLOTS = 1024 };

struct profile_log {
    uint64_t allocated, freed; /* bytes, since the thread last looked at the clock */
    uint64_t doubled;          /* what the last call would have doubled, if it was an allocation */
    uint64_t turn, ends_ns;    /* which its stamp is good for */
    struct gauge_reading owed; /* to the gauge, when the thread last looked at the clock */
    int64_t drivers_change;    /* the sum of the entries in `drivers` at that time */
    uint8_t count, driver_count;
    uint8_t drivers[LOG_ITEMS]; /* the entries of a graphics driver's sites */
    uint8_t slots[LOG_SLOTS];   /* by site: the entry that it had last */
    _Alignas(CACHE_LINE) union ledger_item items[LOG_ITEMS]; /* a heading, and `count` entries */
};

struct ledger_entry *log_add_entry(struct profile_log *log, uint64_t key, uint8_t *slot);

/* For the call that passes GAUGE_STEP. It also looks at the clock, and tells the gauge. */
struct ledger_entry *log_check_in(struct profile_log *log, uint32_t site, uint32_t tag,
                                  int64_t change);

/* Empties any thread's log, with the world stopped and the ledger locked. */
void log_hand_over(struct profile_log *log);

void log_note_doubling(struct ledger_entry *entry, size_t size);

/* For any block, sampled ones too. A resize is both at once; otherwise one is NULL. */
void log_replace(struct profile_log *log, const struct block *old, const struct block *made);

ALWAYS_INLINE struct ledger_entry *log_entry_for(struct profile_log *log, uint32_t site,
                                                 uint32_t tag) {
    uint64_t key = LOAD_RELAXED(moment.turn) | ledger_account_key(site, tag);
    uint8_t *slot = &log->slots[(site + tag) % LOG_SLOTS];
    struct ledger_entry *entry = &log->items[*slot].entry;
    return LIKELY(entry->key == key) ? entry : log_add_entry(log, key, slot);
}

/* A C++ container grows by making a block of twice the size, less a string's terminator, and then
 * freeing the old one, which came from the same site. */
ALWAYS_INLINE uint64_t log_doubling_key(uint32_t site, uint64_t old_size) {
    return old_size << 26 | site;
}

/* These two are for blocks that are not samples. */
ALWAYS_INLINE void log_alloc(struct profile_log *log, uint32_t site, uint32_t tag, size_t size) {
    struct ledger_entry *entry = UNLIKELY((log->allocated += size) > GAUGE_STEP)
                                     ? log_check_in(log, site, tag, (int64_t)size)
                                     : log_entry_for(log, site, tag);
    entry->calls++;
    entry->bytes += size;
    log->doubled = log_doubling_key(site, (size + 1) / 2);
}

ALWAYS_INLINE void log_free(struct profile_log *log, uint32_t site, uint32_t tag, size_t size,
                            uint64_t number) {
    struct ledger_entry *entry = UNLIKELY((log->freed += size) > GAUGE_STEP)
                                     ? log_check_in(log, site, tag, -(int64_t)size)
                                     : log_entry_for(log, site, tag);
    entry->frees++;
    entry->freed_bytes += size;
    entry->short_lived += number > LOAD_RELAXED(moment.last_number);
    if (UNLIKELY(log->doubled == log_doubling_key(site, size))) log_note_doubling(entry, size);
    log->doubled = 0;
}
