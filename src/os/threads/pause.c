#include "os/threads/pause.h"

#include "os/clock.h"
#include "os/signals/actions.h"
#include "os/syscall.h"

#include <signal.h>

/* The time limit doubles at each attempt to pause. FIRST_LIMIT_NS is about what a game can afford
 * to lose to an attempt that fails. LONGEST_LIMIT_NS leaves time for every holder of a lock to be
 * scheduled on a busy machine. */
#define FIRST_LIMIT_NS UINT64_C(2000000)
#define LONGEST_LIMIT_NS UINT64_C(128000000)

enum {
    REST_PER_LIMIT = 2, /* the game runs for this many times the limit between attempts */
    YIELDS = 200,       /* how often os_close_gate yields to threads still at the gate */
};

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* A pause blocks every signal but these. A fault that is blocked would end the process, and glibc
 * uses signals 32 and 33 itself. */
static const uint64_t blocked_signals =
    ~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) |
      SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(32) | SIGNAL_BIT(33));

static _Thread_local uint64_t mask_before;
static _Thread_local unsigned inner_pauses;

bool os_begin_pause(bool (*take_all)(uint64_t limit_ns), int attempts) {
    KEEP_ERRNO();
    if (os_holds_every_lock()) {
        inner_pauses++;
        return true;
    }
    for (uint64_t limit_ns = FIRST_LIMIT_NS;; limit_ns *= limit_ns < LONGEST_LIMIT_NS ? 2 : 1) {
        os_syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked_signals, &mask_before,
                   sizeof mask_before);
        if (take_all(limit_ns)) break;
        signals_set_mask(mask_before);
        if (!--attempts) return false;
        os_sleep_ns((long)(REST_PER_LIMIT * limit_ns));
    }
    os_set_holds_every_lock(true);
    return true;
}

void os_end_pause(void (*release_all)(void)) {
    KEEP_ERRNO();
    if (inner_pauses) {
        inner_pauses--;
        return;
    }
    os_set_holds_every_lock(false);
    release_all();
    signals_set_mask(mask_before);
}

void os_close_gate(struct os_gate *gate) {
    /* Without this, a thread that pauses in a loop would starve the others. */
    for (int i = 0; i < YIELDS && LOAD_RELAXED(gate->waiting); i++) os_yield();
    while (atomic_exchange(&gate->is_closed, true)) os_wait_at_gate(gate);
}

void os_open_gate(struct os_gate *gate) {
    atomic_store(&gate->is_closed, false);
    os_wake_all(&gate->is_closed);
}

bool os_wait_at_gate(struct os_gate *gate) {
    if (LIKELY(!atomic_load(&gate->is_closed)) || os_holds_every_lock()) return false;
    ADD_RELAXED(gate->waiting, 1);
    while (atomic_load(&gate->is_closed)) os_wait(&gate->is_closed, true);
    ADD_RELAXED(gate->waiting, UINT32_MAX);
    return true;
}
