/* The tracker's part in start-up, fork and exit, in flags and in changes of level. */
#include "config/change.h"
#include "os/output.h"
#include "os/signals/delivery.h"
#include "os/threads/mutex.h"
#include "track/checks/check.h"
#include "track/checks/fill.h"
#include "track/checks/guard_pages.h"
#include "track/checks/quarantine.h"
#include "track/core/flag.h"
#include "track/core/intern.h"
#include "track/errors/break.h"
#include "track/errors/error.h"
#include "track/hooks/event_log.h"
#include "track/hooks/hooks.h"
#include "track/profile/profile.h"
#include "track/threads/safepoint.h"
#include "track/track.h"

/* Held while the level changes, and across a fork. */
static struct os_mutex level_mutex = OS_MUTEX_FREE;
static _Thread_local bool holds_level_mutex;

/* False in a fork from a crash handler that interrupted Sumac, which must not wait for any lock.
 * Such a child can only exec. */
static _Thread_local bool stopped_for_fork;

static _Atomic bool is_process_malloc; /* relaxed: it publishes nothing */

/* Set under level_mutex or at start-up, with release, and read with acquire. */
static _Atomic bool has_safepoints;

bool track_registry_is_open(void) {
    return atomic_load_explicit(&has_safepoints, memory_order_acquire);
}

static void start_safepoints(void) {
    if (track_registry_is_open()) return;
    safepoint_start();
    atomic_store_explicit(&has_safepoints, true, memory_order_release);
}

bool track_open_registry(void) {
    if (track_registry_is_open()) return true;
    KEEP_ERRNO();
    if (thread_is_interrupted() || !os_mutex_lock(&level_mutex)) return false;
    start_safepoints();
    os_mutex_unlock(&level_mutex);
    return true;
}

static void start_checks_and_hooks(void) {
    start_safepoints();
    fill_start();
    guard_pages_start();
    hooks_start();
    profile_start();
}

static void apply(enum level level, bool is_late) {
    static const enum shortcut shortcuts[LEVEL_COUNT] = {[LEVEL_OFF] = SHORTCUT_FREE,
                                                         [LEVEL_SAMPLE] = SHORTCUT_COUNTED,
                                                         [LEVEL_LEAKS] = SHORTCUT_CLOSED,
                                                         [LEVEL_FULL] = SHORTCUT_CLOSED};
    quarantine_enable(level == LEVEL_FULL);
    profile_set_tracking(level != LEVEL_OFF);
    level_set(level, is_late);
    heap_set_shortcut(shortcuts[level]);
}

/* Without these warnings, a run whose options could never stop it would seem to have found
 * nothing. */
static void warn_of_idle_options(enum level level) {
    if (*options.guard_pages && level != LEVEL_FULL)
        os_message("guard_pages does nothing below track=full");
    if (*options.break_at && level == LEVEL_SAMPLE)
        os_message("break sees only the sampled blocks; use track=leaks");
}

void track_start(const struct symbolizer *with_symbols, enum level level) {
    symbolizer = with_symbols;
    if (level == LEVEL_OFF) return heap_set_shortcut(SHORTCUT_FREE);
    warn_of_idle_options(level);
    stack_start(options.depot_size);
    start_checks_and_hooks();
    if (level == LEVEL_SAMPLE) stack_expect_every_allocation(false, false);
    apply(level, false);
}

void track_note_process_malloc(void) {
    STORE_RELAXED(is_process_malloc, true);
}

static int change_level(enum level level) {
    enum level old = level_now();
    if (level == old) return 0;
    bool is_first = !tracker_has_started();
    if (is_first && !stack_start(options.depot_size)) return ENOMEM;
    if (is_first) start_checks_and_hooks();
    if (is_first) signals_watch();
    /* The untracked blocks were never cleared, so they have stale pointers. Tracked blocks get
     * addresses that have never been used, so that no stale pointer leads to one. That is done only
     * when tracking first starts, so a game that has sampled before reuses the old addresses. */
    if (is_first && level >= LEVEL_LEAKS) heap_use_new_addresses();
    if (is_first || (old >= LEVEL_LEAKS && level < LEVEL_LEAKS))
        stack_expect_every_allocation(false, false);
    stop_the_world();
    apply(level, true);
    resume_the_world();
    if (old < LEVEL_LEAKS && level >= LEVEL_LEAKS)
        stack_expect_every_allocation(true, LOAD_RELAXED(is_process_malloc));
    if (old == LEVEL_FULL) quarantine_drain();
    return 0;
}

int track_set_level(enum level level) {
    KEEP_ERRNO();
    if (thread_is_interrupted() || !os_mutex_lock(&level_mutex)) return EDEADLK;
    int error = change_level(level);
    os_mutex_unlock(&level_mutex);
    return error;
}

bool track_change_options(const struct options_change *change, struct text *why) {
    if (!os_mutex_lock(&level_mutex)) return text_add(why, "%s", os_error_text(EDEADLK)), false;
    start_safepoints();
    bool is_done = options_change_is_allowed(change, tracker_has_started(), why);
    if (is_done) {
        stop_the_world();
        is_done = options_change_apply(change);
        if (tracker_has_started()) quarantine_enable(level_now() == LEVEL_FULL);
        resume_the_world();
        if (!is_done) text_add(why, "the game is ending, or reporting a failed allocation");
    }
    os_mutex_unlock(&level_mutex);
    return is_done;
}

uint64_t track_flag(const char *label) {
    return flag_now(label, profile_note_flag());
}

void track_before_fork(void) {
    holds_level_mutex = os_mutex_lock(&level_mutex);
    if (!track_registry_is_open()) return;
    /* Other libraries' fork handlers may allocate, and then cannot wait to be given a record. */
    thread_get();
    stopped_for_fork = stop_the_world();
}

static void forget_other_threads(void) {
    tables_lock = (struct os_lock){0};
    if (!track_registry_is_open()) return;
    safepoint_after_fork();
    if (stopped_for_fork) thread_after_fork();
    if (!tracker_has_started()) return;
    break_after_fork();
    stack_after_fork();
    if (!stopped_for_fork) return;
    quarantine_after_fork();
    event_log_after_fork();
}

void track_after_fork(bool in_child) {
    if (in_child) forget_other_threads();
    if (stopped_for_fork) resume_the_world();
    stopped_for_fork = false;
    if (holds_level_mutex) os_mutex_unlock(&level_mutex);
    /* The owning thread has a new id here. */
    if (in_child) level_mutex = (struct os_mutex)OS_MUTEX_FREE;
}

void track_at_exit(bool can_stop) {
    event_log_at_exit();
    if (can_stop) break_at_exit();
    if (can_stop) check_at_exit();
    errors_at_exit();
}
