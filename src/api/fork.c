#include "api/fork.h"

#include "api/background.h"
#include "api/pressure.h"
#include "config/options.h"
#include "config/process_tree.h"
#include "control/control.h"
#include "heap/heap.h"
#include "os/threads/mutex.h"
#include "os/threads/service_thread.h"
#include "track/core/intern.h"
#include "track/track.h"

/* The lock on glibc's list of streams. It exports these and declares none. */
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static struct os_mutex fork_mutex = OS_MUTEX_FREE;
static _Thread_local bool locked_for_fork;

bool fork_hold_off(void) {
    return os_mutex_lock(&fork_mutex);
}

void fork_allow(void) {
    os_mutex_unlock(&fork_mutex);
}

void fork_prepare(bool tracking) {
    locked_for_fork = fork_hold_off();
    /* fork takes this lock after us, and its holder may be waiting for a thread in malloc. */
    _IO_list_lock();
    if (tracking)
        track_before_fork();
    else
        os_lock(&tables_lock); /* tags are named in either mode */
    heap_before_fork();
    api_pressure_lock();
    os_set_holds_every_lock(true);
}

void fork_resume(bool tracking, bool in_child) {
    KEEP_ERRNO();
    os_set_holds_every_lock(false);
    api_pressure_unlock();
    heap_after_fork(in_child);
    if (tracking)
        track_after_fork(in_child);
    else
        os_unlock(&tables_lock);
    (in_child ? _IO_list_resetlock : _IO_list_unlock)();
    if (locked_for_fork) fork_allow();
    if (in_child) fork_mutex = (struct os_mutex)OS_MUTEX_FREE; /* its owner has a new id */
    if (in_child) api_background_after_fork();
    if (!tracking || !in_child) return;
    process_tree_after_fork();
    service_forget();
    if (options.control && options.control_forks) control_start();
}
