#include "api/mode.h"

#include "api/fork.h"
#include "heap/heap.h"
#include "os/lock.h"
#include "os/options.h"
#include "track/export/export.h"
#include "track/track.h"

#include <malloc.h>

extern EXPORT const char sumac_default_options[] __attribute__((weak));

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

    options_load(sumac_default_options);
    heap_start();
    if (!options.track || !export_may_track()) return MODE_FAST;
    track_start();
    export_start();
    return MODE_TRACKING;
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

/* The priority puts these outside a program's own, when it links the archive. */
__attribute__((constructor(101))) static void construct(void) {
    KEEP_ERRNO();
    api_register_fork_handlers();
    if (api_tracking()) export_construct();
}

__attribute__((destructor(101))) static void destruct(void) {
    if (api_tracking()) export_destruct();
}
