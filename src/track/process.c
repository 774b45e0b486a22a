/* The tracker at the turning points of a process: start-up, fork and exit. */
#include "track/break.h"
#include "track/check.h"
#include "track/event_log.h"
#include "track/fence.h"
#include "track/fill.h"
#include "track/gate.h"
#include "track/intern.h"
#include "track/quarantine.h"

/* False in a fork from a crash handler that interrupted Sumac, which must not wait for anything.
 * Such a child is fit only to exec. */
static _Thread_local bool locked_for_fork;

void track_start(void) {
    stack_start();
    gates_start();
    fill_start();
    quarantine_start();
    fence_start();
    event_log_start();
    break_start();
}

void track_before_fork(void) {
    /* Other libraries' fork handlers may allocate, and then cannot wait to be given a record. */
    thread_get();
    locked_for_fork = gates_close();
    if (!locked_for_fork) return;
    event_log_before_fork();
    quarantine_before_fork();
    os_lock(&tables_lock);
    thread_before_fork();
    stack_before_fork();
}

void track_after_fork(bool in_child) {
    if (in_child) {
        gates_after_fork();
        break_after_fork();
    }
    if (!locked_for_fork) return;
    stack_after_fork(in_child);
    thread_after_fork(in_child);
    os_unlock(&tables_lock);
    quarantine_after_fork(in_child);
    event_log_after_fork(in_child);
    gates_open();
}

void track_at_exit(void) {
    event_log_at_exit();
    break_at_exit();
    check_at_exit();
    fault_at_exit();
}
