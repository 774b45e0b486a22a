/* The profile's tables past their bounds, fed directly with logs of any date. */
#include "kit/random.h"
#include "track/profile/accounts.h"

#include <criterion/criterion.h>

#define SECOND_NS UINT64_C(1000000000)

static void start(void) {
    cr_assert(accounts_start() && timeline_start(1));
}
TestSuite(profile, .init = start);

static struct filing filing;

static void open_log(struct stamp stamp) {
    filing = (struct filing){stamp, timeline_place(&stamp)};
    accounts_note_peaks(stamp.peaks);
}

static void open_log_at(uint64_t time_ns) {
    open_log((struct stamp){.first_ns = time_ns, .last_ns = time_ns});
}

static void add(uint32_t site, uint32_t calls, uint32_t frees, uint64_t size) {
    struct ledger_entry entry = {ledger_account_key(site, 0), calls, frees, .bytes = calls * size,
                                 .freed_bytes = frees * size};
    accounts_add(&filing, &entry);
    timeline_add(filing.place, (struct timeline_sums){.live_bytes = ledger_change(&entry)});
}

struct sums {
    uint64_t calls, live_bytes, peak_bytes, accounts;
    struct snapshot_account wanted;
};

static void sum_account(struct snapshot_account *account, void *context) {
    struct sums *sums = context;
    sums->calls += account->total.calls;
    sums->live_bytes += account->live_bytes;
    sums->peak_bytes += account->peak_bytes;
    sums->accounts++;
    if (account->site == sums->wanted.site) sums->wanted = *account;
}

static struct sums sums_with(uint32_t site) {
    struct sums sums = {.wanted.site = site};
    accounts_describe(sum_account, &sums);
    return sums;
}

Test(profile, a_million_stacks_lose_no_call_and_no_site_that_matters) {
    enum { BUSY = 1, PEAKED = 2, LATE = 2000000, STACKS = 1000000 };
    open_log_at(2);
    add(BUSY, 5000, 5000, 10);
    add(PEAKED, 1, 0, 777);
    open_log((struct stamp){3, 3, .peaks = 1});
    add(PEAKED, 0, 1, 777);
    for (uint32_t site = 10; site < 10 + STACKS; site++) add(site, 1, 1, 10);
    add(LATE, 3, 0, 100);
    struct sums sums = sums_with(BUSY);
    cr_assert(accounts_were_merged() && sums.accounts < STACKS / 4);
    cr_assert(sums.calls == 5000 + 1 + STACKS + 3 && sums.live_bytes == 300 &&
              sums.peak_bytes == 777);
    cr_assert_eq(sums.wanted.total.calls, 5000);
    cr_assert_eq(sums_with(PEAKED).wanted.peak_bytes, 777);
    cr_assert_eq(sums_with(LATE).wanted.live_bytes, 300);
    cr_assert_eq(accounts_totals().unplaced_bytes, 0);
}

Test(profile, with_every_account_in_use_the_live_bytes_still_add_up) {
    enum { STACKS = 300000 };
    open_log_at(2);
    for (uint32_t site = 1; site <= STACKS; site++) add(site, 1, 0, 10);
    struct sums sums = sums_with(0);
    cr_assert_eq(sums.live_bytes, 10 * (uint64_t)STACKS);
    cr_assert_eq(accounts_totals().unplaced_bytes, sums.wanted.live_bytes);
    for (uint32_t site = 1; site <= STACKS; site++) add(site, 0, 1, 10);
    cr_assert_eq(sums_with(0).live_bytes, 0);
}

Test(profile, a_frame_counts_once_in_whatever_order_threads_report) {
    const uint64_t flag = 50,
                   frames[] = {49, 52, 50, 52, 51, 6000000000, 5999999999, 6000000000, 52};
    accounts_begin_window(FIRST_FRAME_PERIOD + flag);
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        open_log(
            (struct stamp){2, 2, FIRST_FRAME_PERIOD + frames[i], .windows = frames[i] >= flag});
        add(1, 1, 0, 0);
    }
    struct snapshot_account account = sums_with(1).wanted;
    cr_assert(account.recent.calls == 8 && account.earlier.calls == 1);
    cr_assert(account.recent.periods == 5 + 1 && account.doubtful_periods == 1);
}

/* Ten hours, in which every second has a log, and some logs come in an hour late. */
enum { SECONDS = 36000, SITES = 600, CHANGES_A_SECOND = 40, SPIKE_AT = 7777, SPIKING = SITES - 1 };

static struct {
    uint32_t site;
    int32_t bytes;
} changes[SECONDS + 1][CHANGES_A_SECOND];

static struct snapshot_point points[TIMELINE_POINTS];
static size_t point_count;
static int64_t shown[SITES][TIMELINE_POINTS];
static uint64_t errors[SITES];

static void keep_point(const struct snapshot_point *point, void *unused) {
    (void)unused;
    points[point_count++] = *point;
}

static void keep_change(struct snapshot_change *change, void *unused) {
    (void)unused;
    shown[change->site][change->point] += change->bytes;
}

static void keep_error(struct snapshot_account *account, void *unused) {
    (void)unused;
    errors[account->site] = account->curve_error;
}

static void report(uint32_t second) {
    open_log_at(second * SECOND_NS);
    for (size_t i = 0; i < CHANGES_A_SECOND; i++) {
        int32_t bytes = changes[second][i].bytes;
        add(changes[second][i].site, bytes >= 0, bytes < 0, (uint64_t)abs(bytes));
    }
    if (second != SPIKE_AT) return;
    add(SPIKING, 1, 0, 1000 * MB);
    timeline_cut(second * SECOND_NS, false);
    open_log_at(second * SECOND_NS + 1);
    add(SPIKING, 0, 1, 1000 * MB);
}

static void play_ten_hours(void) {
    uint64_t random = 1;
    static int64_t live[SITES];
    for (uint32_t second = 1; second <= SECONDS; second++) {
        for (size_t i = 0; i < CHANGES_A_SECOND; i++) {
            uint32_t site = 1 + random_below(&random, SPIKING - 1);
            int32_t bytes = (int32_t)random_below(&random, 10U << site % 12);
            if (bytes <= live[site] && random_below(&random, 2)) bytes = -bytes;
            live[site] += changes[second][i].bytes = bytes;
            changes[second][i].site = site;
        }
        if (second % 10) report(second);
        if (second % 10 == 0 && second > 3600) report(second - 3600);
    }
    for (uint32_t second = SECONDS - 3590; second <= SECONDS; second += 10) report(second);
}

Test(profile, after_ten_hours_each_curve_is_within_its_error_and_a_spike_has_its_site) {
    play_ten_hours();
    timeline_each_point(SECONDS * SECOND_NS, keep_point, NULL);
    accounts_each_change(keep_change, NULL);
    accounts_describe(keep_error, NULL);
    cr_assert(point_count >= 256 && curves_tolerance() > 0 && curves_tolerance() < 64 * KB);
    static int64_t truth[SITES], sums[SITES];
    int64_t total = 0, top_of_spike = 0;
    for (size_t point = 0, second = 1; point < point_count; point++) {
        for (; second <= SECONDS && second * SECOND_NS <= points[point].time_ns; second++)
            for (size_t i = 0; i < CHANGES_A_SECOND; i++) {
                truth[changes[second][i].site] += changes[second][i].bytes;
                total += changes[second][i].bytes;
            }
        truth[SPIKING] = points[point].time_ns == SPIKE_AT * SECOND_NS ? 1000 * (int64_t)MB : 0;
        top_of_spike += truth[SPIKING];
        bool is_right = (int64_t)points[point].live_bytes == total + truth[SPIKING];
        for (size_t site = 1; site < SITES; site++) {
            sums[site] += shown[site][point];
            is_right &= (uint64_t)llabs(sums[site] - truth[site]) <=
                        (point + 1 < point_count ? errors[site] : 0);
        }
        cr_assert(is_right, "at point %zu", point);
    }
    cr_assert(top_of_spike);
}
