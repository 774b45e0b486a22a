#include "track/profile/account.h"

enum { PERIODS_REMEMBERED = 64 };

static uint32_t peaks[2]; /* indexed by is_gpu */
static uint32_t windows;
static uint64_t earlier_period, recent_period; /* in which the last 2 windows began */

void accounts_note_peaks(uint32_t count) {
    if ((int32_t)(count - peaks[false]) > 0) peaks[false] = count;
}

void accounts_note_gpu_peak(void) {
    peaks[true]++;
}

void accounts_begin_window(uint64_t period) {
    windows++;
    earlier_period = recent_period;
    recent_period = period;
}

/* Once the game marks frames, the seconds before its first frame no longer count as periods. */
static bool is_counted(uint64_t period) {
    return period >= FIRST_FRAME_PERIOD || recent_period < FIRST_FRAME_PERIOD;
}

/* A frame belongs to the window in which it ends. So a frame that contains a flag moves to the
 * window that the flag begins. */
static void move_windows(struct account *account) {
    if (!is_counted(account->last_period))
        account->busy_periods = account->total.periods = account->recent.periods =
            account->doubtful_periods = 0;
    bool is_recent = account->busy_periods && account->last_period >= recent_period;
    if (account->windows + 1 == windows) {
        account->earlier = account->recent;
        account->earlier.periods -= is_recent && account->earlier.periods;
    } else {
        account->earlier =
            (struct snapshot_churn){.periods = account->busy_periods && !is_recent &&
                                               account->last_period >= earlier_period};
    }
    account->recent = (struct snapshot_churn){.periods = is_recent};
    account->windows = windows;
}

void account_catch_up(struct account *account) {
    if (account->peaks != peaks[account->is_gpu]) {
        account->peaks = peaks[account->is_gpu];
        account->peak_bytes = account->live_bytes;
        account->peak_blocks = account->live_blocks;
    }
    if (UNLIKELY(account->windows != windows)) move_windows(account);
}

/* Whether the account had no call in this period until now. Threads report in any order. */
static bool is_new_period(struct account *account, uint64_t period) {
    if (!account->busy_periods || period > account->last_period) {
        uint64_t passed = period - account->last_period;
        account->busy_periods =
            (passed < PERIODS_REMEMBERED ? account->busy_periods << passed : 0) | 1;
        account->last_period = period;
        return true;
    }
    uint64_t age = account->last_period - period;
    if (age >= PERIODS_REMEMBERED) {
        account->doubtful_periods += account->doubtful_periods < UINT32_MAX;
        return true;
    }
    bool is_new = !(account->busy_periods >> age & 1);
    account->busy_periods |= UINT64_C(1) << age;
    return is_new;
}

static bool count_period(struct account *account, uint64_t period) {
    if (!is_counted(period) || !is_new_period(account, period)) return false;
    account->total.periods++;
    if (period >= recent_period)
        account->recent.periods++;
    else if (period >= earlier_period)
        account->earlier.periods++;
    return true;
}

static bool add_churn(struct account *account, const struct stamp *stamp,
                      const struct ledger_entry *entry) {
    struct snapshot_churn churn = {entry->calls,   entry->bytes,        entry->short_lived,
                                   entry->growths, entry->copied_bytes, 0};
    snapshot_churn_add(&account->total, &churn);
    int32_t age = (int32_t)(windows - stamp->windows);
    if (age <= 1) snapshot_churn_add(age <= 0 ? &account->recent : &account->earlier, &churn);
    churn.periods = entry->calls && count_period(account, stamp->period);
    if (entry->heaviest_sample > account->heaviest_sample)
        account->heaviest_sample = entry->heaviest_sample;
    if (entry->growths && entry->largest_growth > account->largest_growth)
        account->largest_growth = entry->largest_growth;
    return !snapshot_churn_is_empty(&churn) && spells_add(&account->spells, stamp, &churn);
}

bool account_add(struct account *account, const struct filing *filing,
                 const struct ledger_entry *entry) {
    int64_t bytes = ledger_change(entry), blocks = (int64_t)entry->calls - entry->frees;
    account_catch_up(account);
    account->live_bytes += bytes;
    account->live_blocks += blocks;
    if (!account->is_gpu && filing->stamp.peaks != peaks[false]) {
        account->peak_bytes += bytes;
        account->peak_blocks += blocks;
    }
    if (bytes) curve_add(&account->curve, filing->place, bytes);
    return add_churn(account, &filing->stamp, entry);
}

void account_merge(struct account *account, struct account *other) {
    account_catch_up(account);
    account_catch_up(other);
    snapshot_churn_add(&account->total, &other->total);
    snapshot_churn_add(&account->recent, &other->recent);
    snapshot_churn_add(&account->earlier, &other->earlier);
    uint64_t doubtful = account->doubtful_periods + other->total.periods;
    account->doubtful_periods = doubtful < UINT32_MAX ? (uint32_t)doubtful : UINT32_MAX;
    if (other->heaviest_sample > account->heaviest_sample)
        account->heaviest_sample = other->heaviest_sample;
}

static uint64_t at_least_zero(int64_t amount) {
    return amount > 0 ? (uint64_t)amount : 0;
}

struct snapshot_account account_describe(struct account account) {
    account_catch_up(&account);
    struct window now = moment_window();
    if (now.frames && account.busy_periods && account.last_period == now.period) {
        account.total.periods--; /* that frame has not ended */
        account.recent.periods -= account.recent.periods > 0;
    }
    return (struct snapshot_account){ledger_site(account.key),
                                     ledger_tag(account.key),
                                     at_least_zero(account.live_bytes),
                                     at_least_zero(account.live_blocks),
                                     at_least_zero(account.peak_bytes),
                                     at_least_zero(account.peak_blocks),
                                     account.largest_growth,
                                     account.total,
                                     account.recent,
                                     account.earlier,
                                     curve_error(&account.curve),
                                     account.doubtful_periods,
                                     account.heaviest_sample};
}
