#include "track/threads/safepoint.h"

#include "heap/heap.h"
#include "os/clock.h"

/* Bits of safepoint_flags. */
enum { WORLD_STOPPED = 1, NEEDS_BARRIER = 2 };

enum {
    YIELDS = 200,               /* before a wait turns to sleeping */
    SLEEP_NS = 50 * 1000,       /* between polls after that */
    CRASH_LIMIT_NS = 100000000, /* for every thread to reach a safepoint after a crash */
};

READ_MOSTLY _Atomic uint32_t safepoint_flags;

/* Threads that wait for the world to resume. Relaxed: it is only a hint. */
static _Atomic uint32_t waiting;

/* How many of this thread's calls of stop_the_world are in force. */
static _Thread_local unsigned stop_depth;

/* Whether the world was stopped by try_to_stop_the_world, which takes no lock and begins no
 * pause. */
static _Thread_local bool is_stopped_loosely;

void safepoint_start(void) {
    thread_start();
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
    os_wait_for_stores();
}

static bool wait_for_safepoints(uint64_t limit_ns) {
    uint64_t deadline_ns = os_now_ns() + limit_ns;
    EACH_TRACK_THREAD (thread) {
        for (int polls = 0; atomic_load(&thread->depth); polls++) {
            if (os_now_ns() > deadline_ns) return false;
            if (polls < YIELDS)
                os_yield();
            else
                os_sleep_ns(SLEEP_NS);
        }
    }
    return true;
}

static bool take_everything(uint64_t limit_ns) {
    set_stopped();
    run_barrier_on_every_thread();
    if (wait_for_safepoints(limit_ns) && heap_lock_all(limit_ns)) return true;
    set_running();
    return false;
}

static void release_everything(void) {
    heap_unlock_all();
    set_running();
}

bool stop_the_world_in(int attempts) {
    if (thread_is_interrupted() || is_stopped_loosely) return false;
    /* Until stop_depth is raised, a crash handler would wait for this thread to resume the world.
     */
    os_begin_locked_section();
    bool is_stopped = os_begin_pause(take_everything, attempts);
    stop_depth += is_stopped;
    os_end_locked_section();
    return is_stopped;
}

bool try_to_stop_the_world(void) {
    if (thread_is_interrupted() || atomic_fetch_or(&safepoint_flags, WORLD_STOPPED) & WORLD_STOPPED)
        return false;
    run_barrier_on_every_thread();
    wait_for_safepoints(CRASH_LIMIT_NS);
    is_stopped_loosely = true;
    stop_depth++;
    return true;
}

void take_over_the_world(void) {
    os_thread_locks = (struct os_thread_locks){.all = true};
    is_stopped_loosely = false;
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
    stop_depth--;
    if (is_stopped_loosely)
        set_running();
    else
        os_end_pause(release_everything);
    is_stopped_loosely = false;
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
