#include "track/profile/log.h"

#include "config/options.h"
#include "format/level.h"
#include "track/core/site.h"
#include "track/profile/timeline.h"

/* However long a step is, a log lasts no longer than this, so that its counts cannot overflow. */
enum { LONGEST_LOG_NS = 1000000000 };

/* A thread counts as delayed if this long passes between its looks at the clock and at the gauge.
 * In a much longer time, other threads could change the gauge by more than its error. The tries are
 * limited for a thread that is always this slow, as under a debugger. */
enum { DELAYED_NS = 20000, READING_TRIES = 3 };

static struct ledger_heading *heading_of(struct profile_log *log) {
    return &log->items[0].heading;
}

static bool is_drivers(uint32_t site) {
    return UNLIKELY(LOAD_RELAXED(sites_know_drivers)) && site_get(site)->role == SITE_DRIVER;
}

/* The driver's bytes are summed only here, so that the fast paths need not tell them apart. */
static void take_drivers_from_owed(struct profile_log *log) {
    int64_t change = 0;
    for (size_t i = 0; i < log->driver_count; i++)
        change += ledger_change(&log->items[log->drivers[i]].entry);
    log->owed.own_bytes -= change - log->drivers_change;
    log->drivers_change = change;
}

static void clear(struct profile_log *log) {
    take_drivers_from_owed(log);
    log->drivers_change = log->driver_count = 0;
    while (log->count) log->items[log->count--].entry.key = 0;
    log->turn = 0;
}

void log_hand_over(struct profile_log *log) {
    if (log->count) ledger_add(log->items, log->count + 1U);
    clear(log);
}

/* Hands the log to the ledger and starts a new one. If the ledger cannot take the log, the log goes
 * on under its old stamp for as long as it has room. */
static void begin_next_log(struct profile_log *log) {
    bool is_taken = !log->count || ledger_report(log->items, log->count + 1U);
    if (!is_taken) ledger_note_dropped();
    if (is_taken || log->count == LOG_ITEMS - 1) {
        clear(log);
        *heading_of(log) = (struct ledger_heading){0};
    }
    struct stamp stamp;
    log->turn = moment_stamp(&stamp);
    if (!log->count) heading_of(log)->stamp = stamp;
    uint64_t step_ends = timeline_end_of_step(stamp.first_ns),
             most = stamp.first_ns + LONGEST_LOG_NS;
    log->ends_ns = step_ends < most ? step_ends : most;
}

struct ledger_entry *log_add_entry(struct profile_log *log, uint64_t key, uint8_t *slot) {
    if (UNLIKELY((key ^ log->turn) >> TURN_SHIFT || log->count == LOG_ITEMS - 1)) {
        begin_next_log(log);
        key = log->turn | ledger_account_of(key);
    }
    /* The modulo keeps the index in range and off the heading, even if a signal handler has just
     * filled the log. */
    *slot = log->count = log->count % (LOG_ITEMS - 1) + 1;
    if (is_drivers(ledger_site(key))) log->drivers[log->driver_count++] = *slot;
    log->items[*slot].entry = (struct ledger_entry){.key = key};
    return &log->items[*slot].entry;
}

/* Call it before a change is counted, once `allocated` and `freed` include that change. */
static void look_at_clock(struct profile_log *log) {
    int64_t change = (int64_t)(log->allocated - log->freed);
    log->allocated = log->freed = 0;
    log->owed.bytes += change;
    log->owed.own_bytes += change;
    uint64_t now = moment_now();
    moment_keep_time(now);
    if (log->owed.bytes < -(int64_t)GAUGE_STEP && gauge_claim_spike(timeline_end_of_step(now))) {
        moment_turn();
        ledger_add_point(now, false);
    }
    if (now > log->ends_ns || log->turn != LOAD_RELAXED(moment.turn))
        begin_next_log(log);
    else
        heading_of(log)->stamp.last_ns = now;
}

static bool is_large(int64_t bytes) {
    return bytes > (int64_t)GAUGE_STEP || bytes < -(int64_t)GAUGE_STEP;
}

/* Keeps a reading of the gauge as the log's highest. If the thread was delayed after it looked at
 * the clock, the reading may include what other threads did long after the log's time. The timeline
 * then gets a new reading, with a time of its own. */
static void note_reading(struct ledger_heading *heading, struct gauge_reading reading) {
    struct gauge_reading *highest = &heading->highest;
    if (reading.bytes <= highest->bytes && reading.own_bytes <= highest->own_bytes) return;
    uint64_t before = heading->stamp.last_ns, after = moment_now();
    if (LIKELY(after - before <= DELAYED_NS)) return gauge_raise(highest, reading);
    int64_t bytes = 0;
    for (int tries = 0; after - before > DELAYED_NS && tries < READING_TRIES; tries++) {
        before = after;
        bytes = gauge_bytes();
        after = moment_now();
    }
    ledger_add_reading(reading, after, after - before > DELAYED_NS ? 0 : bytes);
}

/* Call it once the change has its entry, so that a peak caused by the change includes the change.
 * `drivers_change` is the graphics driver's part of the change, if that part is not in the entry
 * yet. */
static void tell_gauge(struct profile_log *log, int64_t drivers_change) {
    take_drivers_from_owed(log);
    log->owed.own_bytes -= drivers_change;
    log->drivers_change += drivers_change;
    if (!is_large(log->owed.bytes) && !is_large(log->owed.own_bytes)) return;
    struct ledger_heading *heading = heading_of(log);
    struct gauge_reading now = gauge_add(log->owed, timeline_end_of_step(heading->stamp.last_ns));
    log->owed = (struct gauge_reading){0};
    note_reading(heading, now);
    if (!gauge_claim_peak(now.bytes)) return;
    moment_count_peak();
    heading->ends_at_peak = true;
}

struct ledger_entry *log_check_in(struct profile_log *log, uint32_t site, uint32_t tag,
                                  int64_t change) {
    look_at_clock(log);
    struct ledger_entry *entry = log_entry_for(log, site, tag);
    tell_gauge(log, is_drivers(site) ? change : 0);
    return entry;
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

static void count_free(struct profile_log *log, const struct block *old, uint64_t bytes,
                       bool is_resize) {
    struct ledger_entry *entry = log_entry_for(log, old->site, old->tag);
    uint32_t blocks = blocks_in(old);
    entry->frees += blocks;
    entry->freed_bytes += bytes;
    if (old->number > LOAD_RELAXED(moment.last_number)) entry->short_lived += blocks;
    if (!is_resize && log->doubled == log_doubling_key(old->site, old->size))
        log_note_doubling(entry, old->size);
}

static void count_alloc(struct profile_log *log, const struct block *made, uint64_t bytes,
                        const struct block *old) {
    struct ledger_entry *entry = log_entry_for(log, made->site, made->tag);
    uint32_t blocks = blocks_in(made);
    entry->calls += blocks;
    entry->bytes += bytes;
    if (made->sampled && blocks > entry->heaviest_sample) entry->heaviest_sample = blocks;
    if (old && old->size < made->size)
        add_growth(entry, blocks, old->address == made->address ? 0 : blocks * old->size,
                   made->size);
}

static bool counts(const struct block *block) {
    return block && block_state_is_numbered(block->state);
}

void log_replace(struct profile_log *log, const struct block *old, const struct block *made) {
    uint64_t freed = counts(old) ? block_counted_bytes(old) : 0;
    uint64_t allocated = counts(made) ? block_counted_bytes(made) : 0;
    log->freed += freed;
    log->allocated += allocated;
    bool is_due = log->freed > GAUGE_STEP || log->allocated > GAUGE_STEP;
    if (is_due) look_at_clock(log);
    if (counts(old)) count_free(log, old, freed, made);
    if (counts(made)) count_alloc(log, made, allocated, counts(old) ? old : NULL);
    if (is_due) tell_gauge(log, 0);
    log->doubled = !old && counts(made) && !made->sampled
                       ? log_doubling_key(made->site, (made->size + 1) / 2)
                       : 0;
}
