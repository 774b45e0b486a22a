#include "api/background.h"

#include "config/options.h"
#include "control/control.h"
#include "heap/heap.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/thread.h"
#include "os/threads/mutex.h"
#include "os/threads/service_thread.h"
#include "track/threads/scope.h"

/* If the game creates a thread within this time of its last one ending, the background thread next
 * stays for this long. Otherwise a game with short-lived threads would start and stop it each
 * time. */
enum { LINGER_MS = 1000 };

static struct os_mutex lock = OS_MUTEX_FREE;

static struct {
    size_t count;      /* threads that the game created, and that have not ended */
    uint64_t ended_ms; /* when `count` last fell to 0 */
    bool come_and_go;
    bool first_is_watched; /* the main thread's end will be noticed, and has not come yet */
} threads;

/* Relaxed: both variables are written under `lock`, and a reader that acts on one reads it again
 * under `lock`. */
static _Atomic int process;            /* the pid to which this state belongs */
static _Atomic uint64_t lingers_until; /* 0 unless the background thread is lingering */

/* The values that on_thread_end is given. */
static char first_thread, created_thread;

static struct background_plan step(void) {
    struct background_plan plan = heap_background_step();
    uint64_t until = LOAD_RELAXED(lingers_until);
    if (!until) return plan;
    if (os_coarse_now_ms() >= until && os_mutex_try_lock(&lock)) {
        if (LOAD_RELAXED(lingers_until) == until) background_dismiss();
        os_mutex_unlock(&lock);
    }
    return (struct background_plan){plan.wait_ms < LINGER_MS ? plan.wait_ms : LINGER_MS, false};
}

static void uncount_thread(void) {
    if (--threads.count) return;
    threads.ended_ms = os_coarse_now_ms();
    uint64_t linger_ms = heap_purge_backlog_ms();
    if (threads.come_and_go && linger_ms < LINGER_MS) linger_ms = LINGER_MS;
    if (!linger_ms) return background_stop();
    STORE_RELAXED(lingers_until, threads.ended_ms + linger_ms);
    background_unpark();
}

/* Once the main thread has ended, libc calls exit from whichever thread ends last. That must be one
 * of the game's threads, so the background thread stops when the main thread does. */
static void on_thread_end(void *kind) {
    if (LOAD_RELAXED(process) != os_process_id() || !os_mutex_lock(&lock)) return;
    if (kind == &first_thread) {
        threads.first_is_watched = false;
        background_stop();
    } else {
        uncount_thread();
    }
    os_mutex_unlock(&lock);
}

static struct os_exit_notice exit_notice = {.callback = on_thread_end};

/* What libc allocates for Sumac's threads must not shift the game's allocation numbers. */
#define ALLOCATE_AS_INTERNAL()                                                                     \
    KEEP_SCOPES();                                                                                 \
    scopes_begin_internal()

static void watch_first_thread(void) {
    ALLOCATE_AS_INTERNAL();
    struct os_thread_id self = os_this_thread();
    if (self.thread != self.process) return;
    os_measure_tls();
    threads.first_is_watched = os_notify_at_thread_exit(&exit_notice, &first_thread);
    STORE_RELAXED(process, self.process);
}

/* Counts a thread that the game is about to create. Returns false, without counting it, if there is
 * to be no background thread. */
static bool count_thread(void) {
    int owner = LOAD_RELAXED(process);
    /* A fork that ran no handlers. */
    if (owner && owner != os_process_id()) api_background_after_fork();
    if (!os_mutex_lock(&lock)) return false;
    if (!LOAD_RELAXED(process)) watch_first_thread();
    bool counted = threads.first_is_watched;
    if (counted && !threads.count++) {
        threads.come_and_go = threads.ended_ms && os_coarse_now_ms() - threads.ended_ms < LINGER_MS;
        STORE_RELAXED(lingers_until, 0);
    }
    os_mutex_unlock(&lock);
    return counted;
}

static NOINLINE void watch_created_thread(void) {
    ALLOCATE_AS_INTERNAL();
    os_notify_at_thread_exit(&exit_notice, &created_thread);
}

/* This function ends in a tail call, so it appears in none of the game's stacks. */
static void *run_counted(void *block) {
    struct thread_start start = *(struct thread_start *)block;
    heap_free_without_attaching(block);
    watch_created_thread();
    return start.run(start.argument);
}

/* If a limit on threads refuses the game's thread, the background thread gives up its place, and
 * the call is tried again. */
static int create_counted(thread_creator *create, pthread_t *thread,
                          const pthread_attr_t *attributes, struct thread_start *start) {
    int error = create(thread, attributes, run_counted, start);
    if (!os_mutex_lock(&lock)) return error;
    if (error == EAGAIN && background_is_running()) {
        background_stop();
        error = create(thread, attributes, run_counted, start);
    } else if (!error && threads.count && threads.first_is_watched) {
        ALLOCATE_AS_INTERNAL();
        background_start(create, step);
    }
    if (error) uncount_thread();
    os_mutex_unlock(&lock);
    return error;
}

static int create_with_background(thread_creator *create, pthread_t *thread,
                                  const pthread_attr_t *attributes, void *(*run)(void *),
                                  void *argument) {
    struct thread_start *start = options.background ? heap_alloc(sizeof *start) : NULL;
    if (!start) return create(thread, attributes, run, argument);
    *start = (struct thread_start){run, argument};
    bool counted = count_thread();
    int error = counted ? create_counted(create, thread, attributes, start)
                        : create(thread, attributes, run, argument);
    if (error || !counted) heap_free(start);
    return error;
}

int api_create_thread(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                      void *(*run)(void *), void *argument) {
    KEEP_ERRNO();
    if (os_in_locked_section() || os_holds_every_lock() || service_is_creating_thread())
        return create(thread, attributes, run, argument);
    heap_expect_threads();
    int error = create_with_background(create, thread, attributes, run, argument);
    if (!error) control_start_with_threads();
    return error;
}

void api_make_single_threaded(void) {
    KEEP_ERRNO();
    /* The pid is checked because the child of a vfork shares this state with its parent. */
    if (LOAD_RELAXED(process) == os_process_id() && os_mutex_lock(&lock)) {
        if (!threads.count) background_stop();
        os_mutex_unlock(&lock);
    }
    if (!os_in_locked_section()) control_pause();
}

void api_allow_threads(void) {
    if (!os_in_locked_section()) control_resume();
}

void api_background_after_fork(void) {
    lock = (struct os_mutex)OS_MUTEX_FREE;
    threads.count = 0;
    threads.ended_ms = 0;
    threads.first_is_watched = false;
    STORE_RELAXED(process, 0);
    STORE_RELAXED(lingers_until, 0);
    os_notify_at_thread_exit(&exit_notice, NULL);
    background_forget();
}
