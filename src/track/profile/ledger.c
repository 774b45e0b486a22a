#include "track/profile/ledger.h"

#include "config/process_tree.h"
#include "os/clock.h"
#include "track/profile/accounts.h"
#include "track/profile/timeline.h"
#include "track/threads/backlog.h"
#include "track/threads/numbers.h"

enum {
    SECOND_NS = 1000000000,
    /* Together, threads may hold back one part in so many of the live bytes. More threads than
     * these get no smaller a share each, since their errors mostly cancel. */
    DRIFT_SHARE = 100,
    MOST_SHARING = 16,
    LEAST_DRIFT = 8 * KB,
};

struct ledger_period ledger_period;

static struct backlog backlog;
static _Atomic bool has_dropped; /* relaxed: it publishes nothing */
static bool exists, has_changed; /* since the last point */
static uint64_t game_started_ns, period_began_ns;
static struct snapshot_profile profile;
static struct snapshot_point now;
static int64_t live_bytes, gpu_bytes;
static _Atomic int64_t drift_limit; /* relaxed: it publishes nothing */

static const uint64_t account_mask = ((uint64_t)1 << LEDGER_PERIOD_SHIFT) - 1;

uint64_t ledger_game_time(uint64_t time_ns) {
    return time_ns - game_started_ns;
}

static uint32_t period_of(uint64_t key) {
    return (uint32_t)(key >> LEDGER_PERIOD_SHIFT);
}

static void begin_period(void) {
    const uint64_t one = (uint64_t)1 << LEDGER_PERIOD_SHIFT;
    uint64_t key = LOAD_RELAXED(ledger_period.key) + one;
    STORE_RELAXED(ledger_period.key, key ? key : one);
    profile.periods++;
    profile.recent_periods++;
}

static void end_period(void) {
    STORE_RELAXED(ledger_period.last_number, numbers_cut());
    period_began_ns = now.time_ns;
    begin_period();
}

void ledger_start(void) {
    uint64_t age = os_wall_clock_ns() - process_started_ns();
    game_started_ns = os_now_ns() - (age < INT64_MAX ? age : 0);
    profile.began_ns = profile.recent_ns = now.time_ns = ledger_game_time(os_now_ns());
    end_period();
    exists = accounts_start() && timeline_start(&now);
}

bool ledger_exists(void) {
    return exists;
}

bool ledger_lock(void) {
    return backlog_lock(&backlog);
}

void ledger_unlock(void) {
    os_unlock(&backlog.lock);
}

void ledger_note_dropped(void) {
    STORE_RELAXED(has_dropped, true);
}

static void add_point(void) {
    timeline_add(&now);
    has_changed = false;
    now.highest_bytes = now.live_bytes;
}

/* Changes are dated when they were made, and a pause after them gets a flat point of its own. */
void ledger_keep_time(void) {
    if (!exists) return;
    uint64_t time_ns = ledger_game_time(os_now_ns());
    if (has_changed && timeline_steps_between(now.time_ns, time_ns)) add_point();
    now.time_ns = time_ns;
    if (!has_changed && timeline_steps_between(timeline_last_time(), time_ns) > 1) add_point();
    if (!profile.frames && time_ns - period_began_ns >= SECOND_NS) end_period();
}

static int64_t choose_drift_limit(void) {
    size_t threads = thread_record_count();
    int64_t limit = live_bytes / DRIFT_SHARE / (int64_t)min_size(threads + 1, MOST_SHARING);
    return limit < (int64_t)LEAST_DRIFT ? (int64_t)LEAST_DRIFT : limit;
}

int64_t ledger_drift_limit(void) {
    return exists ? LOAD_RELAXED(drift_limit) : INT64_MAX;
}

void ledger_add(const struct ledger_entry *entries, size_t count) {
    ledger_keep_time();
    accounts_prefetch(entries, count);
    for (const struct ledger_entry *entry = entries; entry < entries + count; entry++) {
        accounts_add(entry->key & account_mask, period_of(entry->key), entry);
        live_bytes += (int64_t)(entry->bytes - entry->freed_bytes);
        now.calls += entry->calls;
        now.bytes += entry->bytes;
    }
    has_changed |= count > 0;
    /* A free may be reported before its allocation. */
    now.live_bytes = live_bytes > 0 ? (uint64_t)live_bytes : 0;
    STORE_RELAXED(drift_limit, choose_drift_limit());
}

void ledger_check_peak(void) {
    if (now.live_bytes > now.highest_bytes) now.highest_bytes = now.live_bytes;
    if (now.live_bytes <= profile.peak_bytes) return;
    profile.peak_bytes = now.live_bytes;
    profile.peak_ns = now.time_ns;
    profile.peak_frame = profile.frames;
    profile.peak_error = (uint64_t)ledger_drift_limit() * thread_record_count();
    accounts_note_peak(false);
}

static void add_reported(const void *entries, size_t count, bool is_last) {
    ledger_add(entries, count);
    if (is_last) ledger_check_peak();
}

bool ledger_report(const struct ledger_entry *entries, size_t count) {
    return !exists || backlog_do(&backlog, add_reported, entries, sizeof *entries, count);
}

static void add_gpu(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct ledger_entry *entry = item;
    ledger_keep_time();
    if (!accounts_add_gpu(entry->key & account_mask, period_of(entry->key), entry))
        ledger_note_dropped();
    has_changed = true;
    gpu_bytes += (int64_t)(entry->bytes - entry->freed_bytes);
    now.gpu_bytes = gpu_bytes > 0 ? (uint64_t)gpu_bytes : 0;
    if (now.gpu_bytes <= profile.gpu_peak_bytes) return;
    profile.gpu_peak_bytes = now.gpu_bytes;
    profile.gpu_peak_ns = now.time_ns;
    accounts_note_peak(true);
}

bool ledger_report_gpu(const struct ledger_entry *entry) {
    return backlog_do(&backlog, add_gpu, entry, sizeof *entry, 1);
}

/* Entries from before have older periods, so no thread has to report first. */
static void begin_recent(void) {
    ledger_keep_time();
    profile.recent_ns = now.time_ns;
    profile.recent_frames = profile.recent_periods = 0;
    begin_period();
    accounts_begin_recent(period_of(LOAD_RELAXED(ledger_period.key)));
}

uint64_t ledger_note_flag(void) {
    begin_recent();
    add_point();
    return game_started_ns + now.time_ns;
}

static void end_frame(const void *none, size_t count, bool is_last) {
    (void)none, (void)count, (void)is_last;
    ledger_keep_time();
    now.frames = ++profile.frames;
    profile.recent_frames++;
    end_period();
    if (profile.frames == 1) begin_recent(); /* loading is no frame */
}

bool ledger_end_frame(void) {
    return backlog_do(&backlog, end_frame, "", 1, 0);
}

void ledger_set_resident(uint64_t resident_bytes, uint64_t outside_bytes) {
    now.resident_bytes = resident_bytes;
    now.outside_bytes = outside_bytes;
}

struct snapshot_profile ledger_summarise(void) {
    ledger_keep_time();
    profile.now_ns = now.time_ns;
    add_point();
    profile.traits = (accounts_were_merged() ? SNAPSHOT_ACCOUNTS_MERGED : 0) |
                     (LOAD_RELAXED(has_dropped) ? SNAPSHOT_COUNTS_DROPPED : 0);
    return profile;
}
