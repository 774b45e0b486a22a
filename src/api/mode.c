#include "api/mode.h"

#include "api/crash.h"
#include "api/exit.h"
#include "api/fast_heaps.h"
#include "api/fork.h"
#include "config/options.h"
#include "config/process_tree.h"
#include "control/control.h"
#include "heap/heap.h"
#include "os/elf/dynamic_loader.h"
#include "os/lock.h"
#include "os/process/signals.h"
#include "os/thread.h"
#include "snapshot/symbolizer.h"
#include "track/track.h"

#include <malloc.h>

extern EXPORT const char sumac_default_options[] __attribute__((weak));

/* What pthread_atfork calls. glibc exports it and does not declare it. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *module);

_Atomic int api_chosen_mode;

int api_identity(void) {
    /* Every other mallopt returns 0 or 1. */
    return (int)(uint32_t)(uintptr_t)&api_chosen_mode | 2;
}

static enum api_mode choose_and_start(void) {
    KEEP_ERRNO();
    int answer = mallopt(MALLOPT_IDENTIFY, 0);
    bool forwarding = (answer & 2) && answer != -1 && answer != api_identity();
    os_remember_stderr();
    if (forwarding) return MODE_FORWARDING;

    os_note_processors();
    options_load(sumac_default_options);
    heap_start(fast_heaps_close);
    process_tree_start();
    track_start(&command_symbolizer, process_tree_may_track() ? options.track : LEVEL_OFF);
    return MODE_ACTIVE;
}

enum api_mode api_start(void) {
    static struct os_lock lock;
    os_lock(&lock);
    int mode = atomic_load_explicit(&api_chosen_mode, memory_order_relaxed);
    if (mode == MODE_UNSET) mode = choose_and_start();
    atomic_store_explicit(&api_chosen_mode, mode, memory_order_release);
    os_unlock(&lock);
    return mode;
}

static void before_fork(void) {
    /* A crash handler that forks from inside Sumac must not wait for its own thread. */
    if (!os_in_locked_section() && api_mode() != MODE_FORWARDING) fork_prepare();
}

static void after_fork_in_parent(void) {
    if (os_holds_every_lock()) fork_resume(false);
}

static void after_fork_in_child(void) {
    if (os_holds_every_lock()) fork_resume(true);
}

void api_register_fork_handlers(void) {
    static atomic_flag registered = ATOMIC_FLAG_INIT; /* relaxed: it guards no data */
    if (atomic_flag_test_and_set_explicit(&registered, memory_order_relaxed)) return;
    /* They belong to no module, so that they stay registered after our destructors have run. */
    __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
}

/* In a program that links the archive, this priority runs before the program's own constructors,
 * and after its destructors. */
__attribute__((constructor(101))) static void construct(void) {
    KEEP_ERRNO();
    api_register_fork_handlers();
    os_examine_loader();
    if (api_mode() == MODE_FORWARDING) return;
    os_note_priority();
    if (api_tracking()) os_measure_tls();
    process_tree_tell_children();
    control_start_with_program();
    crash_start();
}

__attribute__((destructor(101))) static void destruct(void) {
    if (api_has_tracked() || control_is_running() || signals_are_watched()) exit_schedule_report();
}
