#include "api/mode.h"

#include "api/crash.h"
#include "api/exit.h"
#include "api/fork.h"
#include "api/sanitizer.h"
#include "config/options.h"
#include "config/process_tree.h"
#include "control/control.h"
#include "control/settings.h"
#include "heap/heap.h"
#include "os/elf/dynamic_loader.h"
#include "os/elf/symbols.h"
#include "os/lock.h"
#include "os/output.h"
#include "os/signals/actions.h"
#include "os/thread.h"
#include "snapshot/root.h"
#include "snapshot/symbolizer.h"
#include "track/threads/scope.h"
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

enum heap_owner { OWNER_THIS_COPY, OWNER_OTHER_COPY, OWNER_SANITIZER, OWNER_VALGRIND };

/* Written once, before api_chosen_mode. */
static enum heap_owner heap_owner;

/* Valgrind preloads a library of its own under every tool. Only the tools that check the heap also
 * redirect the malloc family, by address, in every module. Under those tools, even a direct call to
 * Sumac's own mallopt does not return api_identity(). */
static bool valgrind_has_heap(void) {
    if (!os_first_definition("_vgnU_freeres")) return false;
    int (*own)(int, int) = os_definition_near(valgrind_has_heap, "mallopt");
    return own && own(MALLOPT_IDENTIFY, 0) != api_identity();
}

static enum heap_owner find_heap_owner(void) {
    if (sanitizer_has_heap()) return OWNER_SANITIZER;
    int answer = mallopt(MALLOPT_IDENTIFY, 0);
    if (answer == api_identity()) return OWNER_THIS_COPY;
    if ((answer & 2) && answer != -1) return OWNER_OTHER_COPY;
    return valgrind_has_heap() ? OWNER_VALGRIND : OWNER_THIS_COPY;
}

static enum api_mode start_for(enum heap_owner owner) {
    heap_owner = owner;
    os_remember_stderr();
    if (owner != OWNER_THIS_COPY) return MODE_FORWARDING;

    os_note_processors();
    options_load(sumac_default_options);
    heap_start(scopes_end_thread);
    process_tree_start();
    track_start(&command_symbolizer, process_tree_may_track() ? options.track : LEVEL_OFF);
    root_start();
    return MODE_ACTIVE;
}

enum api_mode api_start(void) {
    static struct os_lock lock;
    KEEP_ERRNO();
    enum heap_owner owner = find_heap_owner(); /* which may take the loader's lock */
    os_lock(&lock);
    int mode = atomic_load_explicit(&api_chosen_mode, memory_order_relaxed);
    if (mode == MODE_UNSET) mode = start_for(owner);
    atomic_store_explicit(&api_chosen_mode, mode, memory_order_release);
    os_unlock(&lock);
    return mode;
}

bool api_has_stepped_aside(void) {
    return api_mode() == MODE_FORWARDING && heap_owner != OWNER_OTHER_COPY;
}

/* Without this warning, a run that could report nothing would seem to have found nothing. */
static void warn_if_tracking_was_wanted(void) {
    options_load(sumac_default_options);
    if (options.track != LEVEL_OFF)
        os_message("%s has this program's heap, so Sumac tracks nothing. To track, %s",
                   heap_owner == OWNER_SANITIZER ? "a sanitizer" : "Valgrind",
                   heap_owner == OWNER_SANITIZER ? "build without it" : "run without it");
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
    /* The handlers belong to no module, so that they stay registered after Sumac's destructors have
     * run. */
    __register_atfork(before_fork, after_fork_in_parent, after_fork_in_child, NULL);
}

static void follow_options(void) {
    crash_follow_options();
    exit_follow_options();
}

/* In a program that links the archive, this priority runs before the program's own constructors,
 * and after its destructors. */
__attribute__((constructor(101))) static void construct(void) {
    KEEP_ERRNO();
    api_register_fork_handlers();
    if (api_has_stepped_aside()) return warn_if_tracking_was_wanted();
    os_examine_loader();
    if (api_mode() == MODE_FORWARDING) return;
    os_note_priority();
    os_measure_tls();
    process_tree_tell_children();
    settings_set_listener(follow_options);
    crash_start();
    control_start_with_program();
    exit_start();
}

__attribute__((destructor(101))) static void destruct(void) {
    if (api_has_tracked() || control_is_running() || signals_are_watched() ||
        (api_mode() == MODE_ACTIVE && *options.snapshot_at_exit))
        exit_schedule_report();
}
