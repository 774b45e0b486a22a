#include "track/threads/safepoint.h"

#include "os/clock.h"
#include "os/lock.h"

/* Bits of safepoint_flags. */
enum { WORLD_STOPPED = 1, NEEDS_BARRIER = 2 };

enum {
    YIELDS = 200,             /* before a wait turns to sleeping */
    SLEEP_NS = 50 * 1000,     /* between polls after that */
    STOP_TIMEOUT_MS = 100,    /* for every thread to reach a safepoint */
    RETRY_AFTER_NS = 5000000, /* how long the game runs after a timeout */
    DRAIN_NS = 20000000,      /* far longer than any store stays in a store buffer */
};

READ_MOSTLY _Atomic uint32_t safepoint_flags;

/* Threads that wait for the world to resume. Relaxed: it is only a hint. */
static _Atomic uint32_t waiting;

/* How many of this thread's calls of stop_the_world are in force. */
static _Thread_local unsigned stop_depth;

void safepoint_start(void) {
    /* ThreadSanitizer does not know that membarrier orders anything. */
    if (UNDER_TSAN || !os_register_process_barrier()) atomic_store(&safepoint_flags, NEEDS_BARRIER);
}

static bool try_to_enter(struct track_thread *thread) {
    atomic_exchange(&thread->depth, 1);
    if (!(atomic_load(&safepoint_flags) & WORLD_STOPPED)) return true;
    atomic_store(&thread->depth, 0);
    return false;
}

static void wait_until_running(void) {
    for (uint32_t seen; (seen = atomic_load(&safepoint_flags)) & WORLD_STOPPED;)
        os_wait(&safepoint_flags, seen);
}

void safepoint_wait(struct track_thread *thread) {
    bool was_inside = atomic_load_explicit(&thread->depth, memory_order_relaxed) > 1;
    if (was_inside || stop_depth || try_to_enter(thread)) return;
    atomic_fetch_add_explicit(&waiting, 1, memory_order_relaxed);
    do wait_until_running();
    while (!try_to_enter(thread));
    atomic_fetch_sub_explicit(&waiting, 1, memory_order_relaxed);
}

bool thread_is_interrupted(void) {
    return os_in_locked_section() || (this_thread && in_critical_section(this_thread));
}

static void set_stopped(void) {
    /* Without this, a thread that counts blocks in a loop would starve the others. */
    for (int i = 0; i < YIELDS && atomic_load_explicit(&waiting, memory_order_relaxed); i++)
        os_yield();
    while (atomic_fetch_or(&safepoint_flags, WORLD_STOPPED) & WORLD_STOPPED) wait_until_running();
}

static void set_running(void) {
    atomic_fetch_and(&safepoint_flags, ~(uint32_t)WORLD_STOPPED);
    os_wake_all(&safepoint_flags);
}

static void run_barrier_on_every_thread(void) {
    if (atomic_load(&safepoint_flags) & NEEDS_BARRIER) return;
    if (os_process_barrier()) return;
    /* The game has entered a sandbox since start-up. */
    atomic_fetch_or(&safepoint_flags, NEEDS_BARRIER);
    os_sleep_ns(DRAIN_NS);
}

static bool wait_for_safepoints(void) {
    uint64_t deadline = os_coarse_now_ms() + STOP_TIMEOUT_MS;
    EACH_TRACK_THREAD (thread) {
        for (int polls = 0; atomic_load(&thread->depth); polls++) {
            if (os_coarse_now_ms() > deadline) return false;
            if (polls < YIELDS)
                os_yield();
            else
                os_sleep_ns(SLEEP_NS);
        }
    }
    return true;
}

bool stop_the_world(void) {
    if (thread_is_interrupted()) return false;
    /* Until stop_depth is raised, a signal handler would wait for this thread to resume the world.
     */
    os_begin_locked_section();
    while (!stop_depth) {
        set_stopped();
        run_barrier_on_every_thread();
        if (wait_for_safepoints()) break;
        /* A garbage collector may have suspended that thread, and need malloc to resume it. */
        set_running();
        os_sleep_ns(RETRY_AFTER_NS);
    }
    stop_depth++;
    os_end_locked_section();
    return true;
}

bool try_to_stop_the_world(void) {
    if (thread_is_interrupted() || atomic_fetch_or(&safepoint_flags, WORLD_STOPPED) & WORLD_STOPPED)
        return false;
    run_barrier_on_every_thread();
    wait_for_safepoints();
    stop_depth++;
    return true;
}

void take_over_the_world(void) {
    os_thread_locks = (struct os_thread_locks){.all = true};
    EACH_TRACK_THREAD (thread) atomic_store(&thread->depth, 0);
    atomic_fetch_or(&safepoint_flags, WORLD_STOPPED);
    stop_depth++;
}

bool world_is_stopped(void) {
    return stop_depth;
}

void resume_the_world(void) {
    ASSERT(world_is_stopped(), "the thread that resumes the world has stopped it");
    os_begin_locked_section();
    if (--stop_depth == 0) set_running();
    os_end_locked_section();
}

void safepoint_after_fork(void) {
    atomic_store_explicit(&waiting, 0, memory_order_relaxed);
    if (!stop_depth) set_running();
}

/* Whether track_enter stopped the world in order to use the spare record. */
static _Thread_local bool stopped_for_spare;

void track_enter(void) {
    if (!thread_get()) {
        stopped_for_spare = stop_the_world();
        this_thread = thread_spare();
    }
    critical_begin(this_thread);
}

void track_leave(void) {
    critical_end(this_thread);
    if (this_thread != thread_spare() || in_critical_section(this_thread)) return;
    this_thread = NULL;
    if (stopped_for_spare) resume_the_world();
}
