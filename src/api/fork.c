#include "api/fork.h"

#include "api/background.h"
#include "api/crash.h"
#include "api/exit.h"
#include "config/change.h"
#include "config/process_tree.h"
#include "control/control.h"
#include "heap/heap.h"
#include "os/threads/mutex.h"
#include "track/track.h"

/* The lock on glibc's list of streams. glibc exports these functions, but no header declares
 * them. */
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

void fork_prepare(void) {
    locked_for_fork = fork_hold_off();
    /* fork would take this lock after the heap's locks, and its holder may be waiting for a thread
     * in malloc. So it is taken first. */
    _IO_list_lock();
    track_before_fork();
    heap_before_fork();
}

void fork_resume(bool in_child) {
    KEEP_ERRNO();
    heap_after_fork(in_child);
    track_after_fork(in_child);
    (in_child ? _IO_list_resetlock : _IO_list_unlock)();
    if (locked_for_fork) fork_allow();
    if (!in_child) return;
    fork_mutex = (struct os_mutex)OS_MUTEX_FREE; /* the owning thread has a new id here */
    api_background_after_fork();
    crash_after_fork();
    exit_after_fork();
    options_after_fork();
    process_tree_after_fork();
    control_after_fork();
}
