/* When a game's main thread calls pthread_exit, glibc has the last thread to end call exit. That
 * would be the service thread, which lacks the game's descriptors and so cannot flush the game's
 * files. So the thread that started the service starts an exit thread as it ends. The exit thread
 * shares the game's descriptors and waits for the service thread, so it is the last to end. */
#include "os/threads/service_thread.h"

#include "os/files/proc.h"
#include "os/lock.h"
#include "os/process/helper.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "os/threads/create.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { INTERVAL_MS = 500, INTERVAL_NEAR_EXIT_MS = 50, STACK_SIZE = 256 * KB };

enum state { ABSENT, STARTING, RUNNING, STOPPING };

static struct {
    /* enum state. The thread's release on leaving STARTING pairs with the acquire in service_start,
     * and publishes the thread's id, `failed_step` and `error`. */
    _Atomic uint32_t state;
    atomic_bool has_exit_thread; /* relaxed: it publishes nothing */
    const struct service *service;
    pthread_t thread;
    pid_t process, thread_id;
    const char *failed_step;
    int error;
    sigset_t game_mask;
} self;

static enum state current_state(void) {
    return atomic_load_explicit(&self.state, memory_order_acquire);
}

_Atomic uintptr_t service_thread_pointer;

/* Only the thread itself sets RUNNING. */
static void set_state(enum state state) {
    STORE_RELAXED(service_thread_pointer, state == RUNNING ? os_thread_pointer() : 0);
    atomic_store_explicit(&self.state, state, memory_order_release);
    os_wake_all(&self.state);
}

static bool has_exit_thread(void) {
    return atomic_load_explicit(&self.has_exit_thread, memory_order_relaxed);
}

static _Thread_local bool is_creating_thread;

bool service_is_creating_thread(void) {
    return is_creating_thread;
}

static int start_thread(pthread_t *thread, void *(*run)(void *), size_t stack_size) {
    self.service->set_internal(true);
    is_creating_thread = true;
    int error = os_create_quiet_thread(pthread_create, thread, run, stack_size, &self.game_mask);
    is_creating_thread = false;
    self.service->set_internal(false);
    return error;
}

static void *run_service(void *unused) {
    (void)unused;
    self.service->set_internal(true);
    os_syscall(SYS_prctl, PR_SET_NAME, self.service->name);
    self.thread_id = os_this_thread().thread;
    self.failed_step = "cannot keep descriptors apart";
    int error = helper_unshare_descriptors();
    self.error = error = error ? error : self.service->open(&self.failed_step);
    set_state(error ? ABSENT : RUNNING);
    if (!error) self.service->run();
    return NULL;
}

static void *run_exit_thread(void *unused) {
    (void)unused;
    atomic_store_explicit(&self.has_exit_thread, true, memory_order_relaxed);
    os_syscall(SYS_prctl, PR_SET_NAME, "sumac-exit");
    pthread_join(self.thread, NULL);
    set_state(STOPPING);
    pthread_sigmask(SIG_SETMASK, &self.game_mask, NULL);
    return NULL;
}

static void on_first_thread_end(void *unused) {
    (void)unused;
    if (current_state() != RUNNING || self.process != getpid()) return;
    pthread_t exit_thread;
    if (start_thread(&exit_thread, run_exit_thread, 0) == 0) {
        pthread_detach(exit_thread);
    } else {
        set_state(STOPPING);
        pthread_join(self.thread, NULL);
    }
}

static void watch_this_thread(void) {
    static struct os_exit_notice notice = {.callback = on_first_thread_end};
    self.service->set_internal(true);
    os_notify_at_thread_exit(&notice, &self);
    self.service->set_internal(false);
}

int service_start(const struct service *service, const char **failed_step) {
    self.service = service;
    self.process = getpid();
    set_state(STARTING);
    int error = start_thread(&self.thread, run_service, STACK_SIZE);
    if (error) {
        set_state(ABSENT);
        *failed_step = "cannot start a thread";
        return error;
    }
    while (current_state() == STARTING) os_wait(&self.state, STARTING);
    *failed_step = self.failed_step;
    if (!self.error) {
        watch_this_thread();
        return 0;
    }
    pthread_join(self.thread, NULL);
    os_await_gone((struct os_thread_id){self.process, self.thread_id});
    return self.error;
}

bool service_stop_if_alone(void (*wake)(void)) {
    if (!service_is_started() || has_exit_thread() || proc_live_threads(proc_process_id()) > 2)
        return false;
    HOLD_OFF_CANCELLATION();
    set_state(STOPPING);
    wake();
    self.service->set_internal(true);
    pthread_join(self.thread, NULL);
    self.service->set_internal(false);
    os_await_gone((struct os_thread_id){self.process, self.thread_id});
    set_state(ABSENT);
    return true;
}

bool service_is_stopping(void) {
    return current_state() == STOPPING;
}

void service_forget(void) {
    set_state(ABSENT);
    atomic_store_explicit(&self.has_exit_thread, false, memory_order_relaxed);
}

bool service_is_started(void) {
    return current_state() != ABSENT && self.process == getpid();
}

int service_interval_ms(void) {
    return has_exit_thread() ? INTERVAL_NEAR_EXIT_MS : INTERVAL_MS;
}

/* Without /proc the threads cannot be counted, so the service stops as soon as there is an exit
 * thread. */
bool service_should_stop(void) {
    if (current_state() != RUNNING) return true;
    size_t live = proc_live_threads(proc_process_id());
    return live ? live <= 1u + has_exit_thread() : has_exit_thread();
}

size_t service_threads_other_than(pid_t thread) {
    return current_state() != RUNNING || thread == self.thread_id ? 0 : 1 + has_exit_thread();
}
