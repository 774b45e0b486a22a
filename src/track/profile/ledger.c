#include "track/profile/ledger.h"

#include "os/private_map.h"
#include "track/profile/accounts.h"
#include "track/profile/timeline.h"
#include "track/threads/backlog.h"

/* One window for each of the FLAGS_KEPT flags, one for the first frame and one for the start. */
enum { WINDOWS_KEPT = 4096 + 2 };

static struct backlog backlog;
static _Atomic bool has_dropped; /* relaxed: it publishes nothing */
static bool exists;

static struct window whole, earlier, recent;
static struct window *ring; /* the latest windows, indexed by number % WINDOWS_KEPT */
static uint64_t recent_number;
static struct stamp peak; /* of the log that ends at the peak */
static struct gauge_reading highest;
static struct {
    int64_t bytes, peak_bytes;
    uint64_t peak_ns, last_ns;
} gpu;

void ledger_start(void) {
    whole = earlier = recent = moment_window();
    ring = os_map_private(WINDOWS_KEPT * sizeof *ring);
    exists = ring && accounts_start() && timeline_start(whole.began_ns);
    if (exists) ring[0] = whole;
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

static uint64_t at_least_zero(int64_t amount) {
    return amount > 0 ? (uint64_t)amount : 0;
}

/* Where the present log belongs. This outlives a call, because a log may come from the backlog in
 * several consecutive parts. */
static struct filing filing;

static void open_log(const struct ledger_heading *heading) {
    filing = (struct filing){heading->stamp, timeline_place(&heading->stamp)};
    timeline_raise(filing.place, at_least_zero(heading->highest.bytes), 0);
    gauge_raise(&highest, heading->highest);
    if (heading->ends_at_peak && heading->stamp.last_ns >= peak.last_ns) peak = heading->stamp;
    accounts_note_peaks(heading->stamp.peaks);
}

void ledger_add(const union ledger_item *items, size_t count) {
    if (!items->entry.key) {
        open_log(&items++->heading);
        count--;
    }
    accounts_prefetch(items, count);
    struct timeline_sums sums = {0};
    for (const union ledger_item *item = items; item < items + count; item++) {
        accounts_add(&filing, &item->entry);
        sums.live_bytes += ledger_change(&item->entry);
        sums.calls += item->entry.calls;
        sums.bytes += item->entry.bytes;
    }
    timeline_add(filing.place, sums);
}

static void add_reported(const void *items, size_t count, bool is_last) {
    (void)is_last;
    ledger_add(items, count);
}

bool ledger_report(const union ledger_item *items, size_t count) {
    return !exists || backlog_do(&backlog, add_reported, items, sizeof *items, count);
}

static void submit(backlog_work_fn *work, const void *item, size_t size) {
    if (exists && !backlog_do(&backlog, work, item, size, 1)) ledger_note_dropped();
}

struct gpu_event {
    struct stamp stamp;
    struct ledger_entry entry;
};

static uint64_t later_of(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}

/* GPU events must be dated in the order in which they are summed. So an event whose thread was
 * delayed on its way here takes the previous event's time. That time is still within the thread's
 * call, which has not returned yet. */
static void add_gpu(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct gpu_event *event = item;
    struct filing now = {.stamp = event->stamp};
    now.stamp.first_ns = now.stamp.last_ns = gpu.last_ns = later_of(gpu.last_ns, now.stamp.last_ns);
    now.place = timeline_place(&now.stamp);
    if (!accounts_add_gpu(&now, &event->entry)) ledger_note_dropped();
    gpu.bytes += ledger_change(&event->entry);
    timeline_add(now.place, (struct timeline_sums){.gpu_bytes = ledger_change(&event->entry)});
    timeline_raise(now.place, 0, at_least_zero(gpu.bytes));
    if (gpu.bytes <= gpu.peak_bytes) return;
    gpu.peak_bytes = gpu.bytes;
    gpu.peak_ns = gpu.last_ns;
    accounts_note_gpu_peak();
}

void ledger_report_gpu(struct ledger_entry entry) {
    struct gpu_event event = {.entry = entry};
    moment_keep_time(moment_now());
    moment_stamp(&event.stamp);
    submit(add_gpu, &event, sizeof event);
}

/* Two threads may begin windows at once, and reach the ledger in the other order. */
static void begin_window(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct window *window = item;
    earlier = recent;
    recent = (struct window){later_of(window->began_ns, earlier.began_ns),
                             later_of(window->tracked_ns, earlier.tracked_ns),
                             later_of(window->frames, earlier.frames),
                             later_of(window->period, earlier.period), window->flag};
    ring[++recent_number % WINDOWS_KEPT] = recent;
    accounts_begin_window(recent.period);
}

void ledger_begin_window(struct window window) {
    submit(begin_window, &window, sizeof window);
}

struct late_reading {
    struct gauge_reading undated;
    uint64_t time_ns;
    int64_t bytes;
};

static void add_reading(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct late_reading *late = item;
    gauge_raise(&highest, late->undated);
    if (late->bytes > highest.bytes) highest.bytes = late->bytes;
    struct stamp stamp = {.first_ns = late->time_ns, .last_ns = late->time_ns};
    timeline_raise(timeline_place(&stamp), at_least_zero(late->bytes), 0);
}

void ledger_add_reading(struct gauge_reading undated, uint64_t time_ns, int64_t bytes) {
    submit(add_reading, &(struct late_reading){undated, time_ns, bytes},
           sizeof(struct late_reading));
}

struct timed_event {
    enum { EVENT_POINT, EVENT_FLAG, EVENT_FRAME, EVENT_RESIDENT } kind;
    uint64_t time_ns, resident_bytes, outside_bytes;
};

static void add_timed(const void *item, size_t count, bool is_last) {
    (void)count, (void)is_last;
    const struct timed_event *event = item;
    if (event->kind == EVENT_POINT || event->kind == EVENT_FLAG)
        return timeline_cut(event->time_ns, event->kind == EVENT_FLAG);
    struct stretch place =
        timeline_place(&(struct stamp){.first_ns = event->time_ns, .last_ns = event->time_ns});
    if (event->kind == EVENT_FRAME)
        timeline_add(place, (struct timeline_sums){.frames = 1});
    else
        timeline_set_resident(place, event->resident_bytes, event->outside_bytes);
}

static void submit_timed(struct timed_event event) {
    submit(add_timed, &event, sizeof event);
}

void ledger_add_point(uint64_t time_ns, bool is_flag) {
    submit_timed((struct timed_event){is_flag ? EVENT_FLAG : EVENT_POINT, .time_ns = time_ns});
}

void ledger_add_frame(void) {
    submit_timed((struct timed_event){EVENT_FRAME, .time_ns = moment_now()});
}

void ledger_set_resident(uint64_t resident_bytes, uint64_t outside_bytes) {
    submit_timed((struct timed_event){EVENT_RESIDENT, moment_now(), resident_bytes, outside_bytes});
}

/* An unfinished second counts as a period, and an unfinished frame does not. */
static struct snapshot_window window_between(struct window start, struct window end, bool is_open) {
    uint64_t first = end.frames ? later_of(start.period, FIRST_FRAME_PERIOD) : start.period;
    return (struct snapshot_window){start.began_ns, end.tracked_ns - start.tracked_ns,
                                    end.frames - start.frames,
                                    end.period - first + (is_open && !end.frames), start.flag};
}

void ledger_each_mark(void (*visit)(const struct snapshot_mark *mark, void *context),
                      void *context) {
    uint64_t number = recent_number < WINDOWS_KEPT ? 0 : recent_number - WINDOWS_KEPT + 1;
    for (; number <= recent_number; number++) {
        struct window window = ring[number % WINDOWS_KEPT];
        struct snapshot_mark mark = {window_between(whole, window, false), number};
        mark.so_far.began_ns = window.began_ns;
        mark.so_far.flag = window.flag;
        visit(&mark, context);
    }
}

/* The gauge ignores small rises, so more may be live now than at the recorded peak. If so, this
 * makes the present moment the peak. */
static struct accounts_totals settle_peak(void) {
    struct stamp now;
    moment_stamp(&now);
    accounts_note_peaks(now.peaks);
    struct accounts_totals totals = accounts_totals();
    if (totals.live_bytes <= totals.peak_bytes) return totals;
    moment_count_peak();
    accounts_note_peaks(now.peaks + 1);
    peak = now;
    return accounts_totals();
}

struct snapshot_profile ledger_summarise(uint64_t resident_bytes, uint64_t outside_bytes) {
    struct accounts_totals totals = settle_peak();
    moment_keep_time(moment_now());
    struct window now = moment_window();
    moment_turn();
    timeline_cut(now.began_ns, false);
    if (resident_bytes)
        add_timed(
            &(struct timed_event){EVENT_RESIDENT, now.began_ns, resident_bytes, outside_bytes}, 1,
            true);
    uint64_t gauge_error = GAUGE_ERROR * (uint64_t)thread_record_count();
    uint64_t peak_at_most = at_least_zero(highest.bytes) + gauge_error;
    struct snapshot_profile profile = {
        .now_ns = now.began_ns,
        .peak_bytes = totals.peak_bytes,
        .peak_ns = later_of(peak.last_ns, whole.began_ns),
        .peak_frame = peak.period >= FIRST_FRAME_PERIOD ? peak.period - FIRST_FRAME_PERIOD + 1 : 0,
        .peak_error = at_least_zero((int64_t)(peak_at_most - totals.peak_bytes)),
        .traits = SNAPSHOT_LOGS_ARE_STAMPED |
                  (accounts_were_merged() ? SNAPSHOT_ACCOUNTS_MERGED : 0) |
                  (LOAD_RELAXED(has_dropped) ? SNAPSHOT_COUNTS_DROPPED : 0),
        .gpu_peak_bytes = at_least_zero(gpu.peak_bytes),
        .gpu_peak_ns = gpu.peak_ns,
        .windows = {[SNAPSHOT_WHOLE] = window_between(whole, now, true),
                    [SNAPSHOT_RECENT] = window_between(recent, now, true),
                    [SNAPSHOT_EARLIER] = window_between(earlier, recent, false)},
        .own_peak_bytes = at_least_zero(highest.own_bytes),
        .gauge_error = gauge_error,
        .curve_error = curves_tolerance(),
        .unplaced_bytes = totals.unplaced_bytes,
        .merged_curve_bytes = totals.merged_curve_bytes,
    };
    const struct snapshot_window *all = &profile.windows[SNAPSHOT_WHOLE],
                                 *last = &profile.windows[SNAPSHOT_RECENT];
    profile.began_ns = all->began_ns, profile.recent_ns = last->began_ns;
    profile.frames = all->frames, profile.recent_frames = last->frames;
    profile.periods = all->periods, profile.recent_periods = last->periods;
    return profile;
}
