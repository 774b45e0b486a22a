#include "api/fork.h"

#include "api/mode.h"
#include "api/pressure.h"
#include "heap/heap.h"
#include "os/lock.h"
#include "track/export/export.h"
#include "track/intern.h"
#include "track/track.h"

/* glibc exports these and declares none. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);
void _IO_list_lock(void);
void _IO_list_unlock(void);
void _IO_list_resetlock(void);

static void prepare(void) {
    /* A crash handler that forks from inside Sumac must not wait for its own thread. */
    if (os_in_locked_section() || api_mode() == MODE_FORWARDING) return;
    /* fork takes this lock after us, and its holder may be waiting for a thread in malloc. */
    _IO_list_lock();
    if (api_tracking())
        track_before_fork();
    else
        os_lock(&tables_lock); /* tags are named in either mode */
    heap_before_fork();
    api_pressure_lock();
    os_set_holds_every_lock(true);
}

static bool resume(bool in_child) {
    if (!os_holds_every_lock()) return false;
    os_set_holds_every_lock(false);
    api_pressure_unlock();
    heap_after_fork(in_child);
    if (api_tracking())
        track_after_fork(in_child);
    else
        os_unlock(&tables_lock);
    return true;
}

static void resume_parent(void) {
    if (resume(false)) _IO_list_unlock();
}

static void resume_child(void) {
    KEEP_ERRNO();
    if (!resume(true)) return;
    _IO_list_resetlock();
    if (api_tracking()) export_after_fork();
}

void api_register_fork_handlers(void) {
    static atomic_flag registered = ATOMIC_FLAG_INIT; /* relaxed: it guards no data */
    if (atomic_flag_test_and_set_explicit(&registered, memory_order_relaxed)) return;
    /* On behalf of no module, so that they outlast our destructors. */
    __register_atfork(prepare, resume_parent, resume_child, NULL);
}
