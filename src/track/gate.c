#include "track/gate.h"

#include "os/clock.h"
#include "os/lock.h"
#include "track/track.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Bits of `gates`. */
enum { GATES_CLOSED = 1, GATES_NEED_BARRIER = 2 };

enum {
    YIELDS = 200,          /* before a wait turns to sleeping */
    NAP_NS = 50 * 1000,    /* between later looks */
    PATIENCE_MS = 100,     /* for a thread to leave its gate */
    REOPENED_NS = 5000000, /* how long the game runs before the closer tries again */
    DRAIN_NS = 20000000,   /* far longer than any processor keeps a store to itself */
};

#if defined(__SANITIZE_THREAD__)
#define UNDER_TSAN 1
#elif defined(__has_feature)
#define UNDER_TSAN __has_feature(thread_sanitizer)
#else
#define UNDER_TSAN 0
#endif

READ_MOSTLY _Atomic uint32_t gates;

/* Threads held up at their gates. Only a hint, so it orders nothing. */
static _Atomic uint32_t waiting;

/* How many times over this thread has closed the gates. */
static _Thread_local unsigned closings;

static bool membarrier(int command) {
    KEEP_ERRNO();
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

/* Not nanosleep(), at which the thread could be cancelled. */
static void nap(long nanoseconds) {
    KEEP_ERRNO();
    long time[2] = {0, nanoseconds};
    while (syscall(SYS_nanosleep, time, time) != 0 && errno == EINTR) continue;
}

void gates_start(void) {
    /* ThreadSanitizer does not know that membarrier orders anything. */
    if (UNDER_TSAN || !membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED))
        atomic_store(&gates, GATES_NEED_BARRIER);
}

static bool try_to_enter(struct track_thread *thread) {
    atomic_exchange(&thread->depth, 1);
    if (!(atomic_load(&gates) & GATES_CLOSED)) return true;
    atomic_store(&thread->depth, 0);
    return false;
}

static void wait_until_open(void) {
    for (uint32_t seen; (seen = atomic_load(&gates)) & GATES_CLOSED;) os_wait(&gates, seen);
}

void gate_wait(struct track_thread *thread) {
    bool was_inside = atomic_load_explicit(&thread->depth, memory_order_relaxed) > 1;
    if (was_inside || closings || try_to_enter(thread)) return;
    atomic_fetch_add_explicit(&waiting, 1, memory_order_relaxed);
    do wait_until_open();
    while (!try_to_enter(thread));
    atomic_fetch_sub_explicit(&waiting, 1, memory_order_relaxed);
}

bool gate_is_interrupted(void) {
    return os_in_locked_section() || (this_thread && gate_is_entered(this_thread));
}

static void set_closed(void) {
    /* Without this, a thread that counts blocks in a loop would starve the others. */
    for (int i = 0; i < YIELDS && atomic_load_explicit(&waiting, memory_order_relaxed); i++)
        sched_yield();
    while (atomic_fetch_or(&gates, GATES_CLOSED) & GATES_CLOSED) wait_until_open();
}

static void set_open(void) {
    atomic_fetch_and(&gates, ~(uint32_t)GATES_CLOSED);
    os_wake_all(&gates);
}

static void run_barrier_on_every_thread(void) {
    if (atomic_load(&gates) & GATES_NEED_BARRIER) return;
    if (membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;
    /* The game has entered a sandbox since start-up. */
    atomic_fetch_or(&gates, GATES_NEED_BARRIER);
    nap(DRAIN_NS);
}

static bool wait_until_all_are_outside(void) {
    uint64_t deadline = os_coarse_now_ms() + PATIENCE_MS;
    for (struct track_thread *thread = thread_first(); thread; thread = thread->next) {
        for (int looks = 0; atomic_load(&thread->depth); looks++) {
            if (os_coarse_now_ms() > deadline) return false;
            if (looks < YIELDS)
                sched_yield();
            else
                nap(NAP_NS);
        }
    }
    return true;
}

bool gates_close(void) {
    if (gate_is_interrupted()) return false;
    while (!closings) {
        set_closed();
        run_barrier_on_every_thread();
        if (wait_until_all_are_outside()) break;
        /* A garbage collector may have suspended that thread, and need malloc to resume it. */
        set_open();
        nap(REOPENED_NS);
    }
    closings++;
    return true;
}

void gates_open(void) {
    if (--closings == 0) set_open();
}

void gates_after_fork(void) {
    atomic_store_explicit(&waiting, 0, memory_order_relaxed);
    if (!closings) set_open();
}

/* Whether track_enter closed the gates in order to use the spare record. */
static _Thread_local bool closed_for_spare;

void track_enter(void) {
    if (!thread_get()) {
        closed_for_spare = gates_close();
        this_thread = thread_spare();
    }
    gate_enter(this_thread);
}

void track_leave(void) {
    gate_leave(this_thread);
    if (this_thread != thread_spare() || gate_is_entered(this_thread)) return;
    this_thread = NULL;
    if (closed_for_spare) gates_open();
}
