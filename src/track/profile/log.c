#include "track/profile/log.h"

#include "config/options.h"
#include "format/level.h"

static void clear(struct profile_log *log) {
    while (log->count) log->entries[--log->count].key = 0;
    log->drift = 0;
}

void log_hand_over(struct profile_log *log) {
    log->drift_limit = ledger_add(log->entries, log->count);
    clear(log);
}

void log_flush(struct profile_log *log) {
    if (!ledger_lock()) return;
    log_hand_over(log);
    ledger_check_peak();
    ledger_unlock();
}

struct ledger_entry *log_add_entry(struct profile_log *log, uint64_t key, uint8_t *slot) {
    if (log->count == LOG_ENTRIES) log_flush(log);
    if (log->count == LOG_ENTRIES) {
        ledger_note_dropped();
        clear(log);
    }
    *slot = (uint8_t)log->count++;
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

static void add_free(struct profile_log *log, const struct block *old) {
    struct ledger_entry *entry = log_entry_for(log, old->site, old->tag);
    entry->frees += blocks_in(old);
    entry->freed_bytes += block_counted_bytes(old);
    if (old->number > LOAD_RELAXED(ledger_period.last_number)) entry->short_lived += blocks_in(old);
    log->drift -= (int64_t)block_counted_bytes(old);
}

static void add_alloc(struct profile_log *log, const struct block *old, const struct block *made) {
    struct ledger_entry *entry = log_entry_for(log, made->site, made->tag);
    uint32_t calls = blocks_in(made);
    entry->calls += calls;
    entry->bytes += block_counted_bytes(made);
    if (old && old->size < made->size)
        add_growth(entry, calls, old->address == made->address ? 0 : calls * old->size, made->size);
    log->drift += (int64_t)block_counted_bytes(made);
    if (entry->calls >= LOG_MOST_CALLS) log_flush(log);
}

void log_replace(struct profile_log *log, const struct block *old, const struct block *made) {
    if (!old && counts(made) && !made->sampled)
        return log_alloc(log, made->site, made->tag, made->size);
    if (!made && counts(old) && !old->sampled)
        return log_free(log, old->site, old->tag, old->size, old->number);
    if (counts(old)) add_free(log, old);
    if (counts(made)) add_alloc(log, old, made);
    log->doubled = 0;
    bool has_sample = (old && old->sampled) || (made && made->sampled);
    if (has_sample || log->drift > log->drift_limit || log->drift < -log->drift_limit)
        log_flush(log);
}
