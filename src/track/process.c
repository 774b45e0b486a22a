/* The tracker's part in start-up, fork and exit. */
#include "track/checks/check.h"
#include "track/checks/fill.h"
#include "track/checks/guard_pages.h"
#include "track/checks/quarantine.h"
#include "track/core/intern.h"
#include "track/core/safepoint.h"
#include "track/errors/break.h"
#include "track/errors/report.h"
#include "track/hooks/event_log.h"
#include "track/hooks/hooks.h"
#include "track/track.h"

/* False in a fork from a crash handler that interrupted Sumac, which must not wait for any lock.
 * Such a child can only exec. */
static _Thread_local bool locked_for_fork;

void track_start(const struct symbolizer *with_symbols) {
    symbolizer = with_symbols;
    stack_start();
    safepoint_start();
    fill_start();
    quarantine_start();
    guard_pages_start();
    hooks_start();
}

void track_before_fork(void) {
    /* Other libraries' fork handlers may allocate, and then cannot wait to be given a record. */
    thread_get();
    locked_for_fork = stop_the_world();
    if (!locked_for_fork) return;
    event_log_before_fork();
    quarantine_before_fork();
    os_lock(&tables_lock);
    thread_before_fork();
    stack_before_fork();
}

void track_after_fork(bool in_child) {
    if (in_child) {
        safepoint_after_fork();
        break_after_fork();
    }
    if (!locked_for_fork) return;
    stack_after_fork(in_child);
    thread_after_fork(in_child);
    os_unlock(&tables_lock);
    quarantine_after_fork(in_child);
    event_log_after_fork(in_child);
    resume_the_world();
}

void track_at_exit(void) {
    event_log_at_exit();
    break_at_exit();
    check_at_exit();
    errors_at_exit();
}
