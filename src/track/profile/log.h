/* A thread's log of what it has allocated and freed, summed by site. The thread writes its log in a
 * critical section, with no lock, so counting a small call writes no shared memory. A log covers
 * one turn (moment.h) and one step of the timeline. The thread hands the log to the ledger at its
 * first call after either has ended, or when the log is full. */
#pragma once

#include "track/core/block.h"
#include "track/profile/ledger.h"

enum { LOG_ITEMS = 256, LOG_SLOTS = 1024 };

struct profile_log {
    uint64_t allocated, freed; /* bytes, since the thread last looked at the clock */
    uint64_t doubled;          /* log_doubling_key of the last call; 0 after a free */
    uint64_t turn, ends_ns;    /* the turn and the time for which the stamp is valid */
    /* The change not yet added to the gauge, at the last look at the clock. */
    struct gauge_reading owed;
    int64_t drivers_change; /* the part of the `drivers` entries already taken out of `owed` */
    uint8_t count, driver_count;
    uint8_t drivers[LOG_ITEMS]; /* the entries of a graphics driver's sites */
    uint8_t slots[LOG_SLOTS];   /* by site: the index in `items` of its latest entry */
    _Alignas(CACHE_LINE) union ledger_item items[LOG_ITEMS]; /* a heading, and `count` entries */
};

struct ledger_entry *log_add_entry(struct profile_log *log, uint64_t key, uint8_t *slot);

/* Like log_entry_for, for the call that takes `allocated` or `freed` past GAUGE_STEP. It also looks
 * at the clock, and updates the gauge. */
struct ledger_entry *log_check_in(struct profile_log *log, uint32_t site, uint32_t tag,
                                  int64_t change);

/* Empties any thread's log, with the world stopped and the ledger locked. */
void log_hand_over(struct profile_log *log);

void log_note_doubling(struct ledger_entry *entry, size_t size);

/* Logs the free of `old` and the allocation of `made`, which may be samples. A resize passes both.
 * Otherwise one of them is NULL. */
void log_replace(struct profile_log *log, const struct block *old, const struct block *made);

ALWAYS_INLINE struct ledger_entry *log_entry_for(struct profile_log *log, uint32_t site,
                                                 uint32_t tag) {
    uint64_t key = LOAD_RELAXED(moment.turn) | ledger_account_key(site, tag);
    uint8_t *slot = &log->slots[(site + tag) % LOG_SLOTS];
    struct ledger_entry *entry = &log->items[*slot].entry;
    return LIKELY(entry->key == key) ? entry : log_add_entry(log, key, slot);
}

/* A C++ container grows by making a block of twice the size (1 byte less for a string), and then
 * freeing the old block, which came from the same site. A free counts as such a growth if its key
 * equals the key of the allocation just before it. */
ALWAYS_INLINE uint64_t log_doubling_key(uint32_t site, uint64_t old_size) {
    return old_size << 26 | site;
}

/* log_alloc and log_free are only for blocks that are not samples. */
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
