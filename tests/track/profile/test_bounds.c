/* The profile's tables past their bounds, fed directly. */
#include "track/profile/accounts.h"
#include "track/profile/timeline.h"

#include <criterion/criterion.h>

static void add(uint32_t site, uint32_t calls, uint32_t frees, uint64_t size) {
    accounts_add(
        (uint64_t)site << LEDGER_TAG_BITS, 1,
        &(struct ledger_entry){
            .calls = calls, .frees = frees, .bytes = calls * size, .freed_bytes = frees * size});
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
    cr_assert(accounts_start());
    add(BUSY, 5000, 5000, 10);
    add(PEAKED, 1, 0, 777);
    accounts_note_peak(false);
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
}

Test(profile, with_every_account_in_use_the_live_bytes_still_add_up) {
    enum { STACKS = 300000 };
    cr_assert(accounts_start());
    for (uint32_t site = 1; site <= STACKS; site++) add(site, 1, 0, 10);
    cr_assert_eq(sums_with(0).live_bytes, 10 * (uint64_t)STACKS);
    for (uint32_t site = 1; site <= STACKS; site++) add(site, 0, 1, 10);
    cr_assert_eq(sums_with(0).live_bytes, 0);
}

Test(profile, churn_is_still_recent_a_billion_frames_after_the_flag) {
    const uint32_t flag = 50, periods[] = {49, 50, 50, 600000000, 1000000000, 999999999};
    cr_assert(accounts_start());
    accounts_begin_recent(flag);
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        accounts_add(1 << LEDGER_TAG_BITS, periods[i], &(struct ledger_entry){.calls = 1});
    struct snapshot_churn recent = sums_with(1).wanted.recent;
    cr_assert(recent.calls == 5 && recent.periods == 3);
}

enum { LEAKING = 1, JUMPING = 2, SECONDS = 36000, JUMP_AT = 20000 };
#define SECOND_NS UINT64_C(1000000000)

static struct history {
    struct snapshot_point points[2048];
    size_t count;
    int64_t leaked;
    uint64_t jumped_ns, highest_bytes;
} history;

static void keep_point(const struct snapshot_point *point, void *unused) {
    (void)unused;
    cr_assert_lt(history.count, COUNT_OF(history.points));
    history.points[history.count++] = *point;
    if (point->highest_bytes > history.highest_bytes) history.highest_bytes = point->highest_bytes;
}

static void keep_change(struct snapshot_change *change, void *unused) {
    (void)unused;
    if (change->site == LEAKING) history.leaked += change->bytes;
    if (change->site == JUMPING) history.jumped_ns = history.points[change->point].time_ns;
}

Test(profile, ten_hours_keep_a_slow_leak_a_jump_and_a_spike) {
    cr_assert(accounts_start() && timeline_start(&(struct snapshot_point){0}));
    for (uint32_t second = 1; second <= SECONDS; second++) {
        add(LEAKING, 1, 0, 100);
        if (second == JUMP_AT) add(JUMPING, 1, 0, 5 * MB);
        for (uint32_t site = 10; site < 310; site++) add(site, second % 2, !(second % 2), 50);
        timeline_add(
            &(struct snapshot_point){second * SECOND_NS, .highest_bytes = second == 7 ? MB : 0});
    }
    timeline_each_point(keep_point, NULL);
    timeline_each_change(keep_change, NULL);
    cr_assert(history.count >= 256 && history.highest_bytes == MB);
    cr_assert_eq(history.points[history.count - 1].time_ns, SECONDS * SECOND_NS);
    cr_assert_eq(history.leaked, (int64_t)100 * SECONDS);
    cr_assert_lt(history.jumped_ns - JUMP_AT * SECOND_NS, SECONDS * SECOND_NS / 256);
}
