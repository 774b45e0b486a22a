#include "track/profile/moment.h"

#include "config/process_tree.h"
#include "os/clock.h"
#include "track/threads/numbers.h"

enum { SECOND_NS = 1000000000 };

struct moment moment = {.turn = UINT64_C(1) << TURN_SHIFT};

/* Relaxed: the turn publishes them. */
static _Alignas(CACHE_LINE) _Atomic uint64_t frames, seconds, second_began_ns;
static _Atomic uint32_t windows, peaks;

/* These change only while the world is stopped. */
static uint64_t game_started_ns;
static uint64_t tracked_before_ns, tracked_since_ns;
static bool is_tracking;

void moment_start(void) {
    uint64_t age = os_wall_clock_ns() - process_started_ns;
    game_started_ns = os_now_ns() - (age < INT64_MAX ? age : 0);
}

uint64_t moment_now(void) {
    return os_now_ns() - game_started_ns;
}

static uint64_t period_now(void) {
    uint64_t ended = LOAD_RELAXED(frames);
    return ended ? FIRST_FRAME_PERIOD + ended - 1 : LOAD_RELAXED(seconds);
}

uint64_t moment_stamp(struct stamp *stamp) {
    uint64_t turn = atomic_load_explicit(&moment.turn, memory_order_acquire), now = moment_now();
    *stamp = (struct stamp){now, now, period_now(), LOAD_RELAXED(windows), LOAD_RELAXED(peaks)};
    return turn;
}

struct window moment_window(void) {
    uint64_t now = moment_now();
    return (struct window){now, tracked_before_ns + (is_tracking ? now - tracked_since_ns : 0),
                           LOAD_RELAXED(frames), period_now(), 0};
}

void moment_turn(void) {
    atomic_fetch_add_explicit(&moment.turn, UINT64_C(2) << TURN_SHIFT, memory_order_release);
}

/* Moving last_number means that a block that outlives a flag does not count as dying in its frame.
 * Its allocation and its free would be in different windows. */
void moment_count_window(void) {
    STORE_RELAXED(moment.last_number, numbers_cut());
    ADD_RELAXED(windows, 1);
    moment_turn();
}

void moment_count_peak(void) {
    ADD_RELAXED(peaks, 1);
    moment_turn();
}

static void end_periods(_Atomic uint64_t *ended, uint64_t count) {
    STORE_RELAXED(moment.last_number, numbers_cut());
    ADD_RELAXED(*ended, count);
    moment_turn();
}

/* last_number moves even while tracking is off, so that a block that outlives an uncounted frame is
 * not taken as short-lived. */
bool moment_end_frame(void) {
    end_periods(&frames, is_tracking);
    return is_tracking;
}

static bool counts_seconds(void) {
    return is_tracking && !LOAD_RELAXED(frames);
}

void moment_keep_time(uint64_t now_ns) {
    uint64_t began = LOAD_RELAXED(second_began_ns);
    if (LIKELY(now_ns < began + SECOND_NS) || !counts_seconds()) return;
    uint64_t passed = (now_ns - began) / SECOND_NS;
    if (atomic_compare_exchange_strong(&second_began_ns, &began, began + passed * SECOND_NS))
        end_periods(&seconds, passed);
}

void moment_end_second(void) {
    if (!counts_seconds()) return;
    uint64_t now = moment_now();
    moment_keep_time(now);
    STORE_RELAXED(second_began_ns, now);
    end_periods(&seconds, 1);
}

void moment_set_tracking(bool is_on) {
    if (is_on == is_tracking) return;
    moment_end_second();
    struct window now = moment_window();
    tracked_before_ns = now.tracked_ns;
    tracked_since_ns = now.began_ns;
    STORE_RELAXED(second_began_ns, now.began_ns);
    is_tracking = is_on;
}

bool moment_is_tracking(void) {
    return is_tracking;
}
