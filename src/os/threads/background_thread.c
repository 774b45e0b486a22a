#include "os/threads/background_thread.h"

#include "os/lock.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <sched.h>
#include <sys/prctl.h>

enum { STACK_SIZE = 64 * KB };

_Atomic uint32_t background_state;

static struct {
    struct background_plan (*step)(void);
    pthread_t thread;
    struct os_thread_id id; /* written by the thread, and read after it is joined */
    bool joinable;
} self;

static _Atomic int running_id; /* relaxed: it publishes nothing */
_Atomic uintptr_t background_thread_pointer;

static void set_running(int id, uintptr_t pointer) {
    STORE_RELAXED(running_id, id);
    STORE_RELAXED(background_thread_pointer, pointer);
}

static bool change_state(uint32_t from, uint32_t to) {
    return atomic_compare_exchange_strong_explicit(&background_state, &from, to,
                                                   memory_order_relaxed, memory_order_relaxed);
}

void background_wake(void) {
    uint32_t state = LOAD_RELAXED(background_state);
    if (state > BACKGROUND_AWAKE && change_state(state, BACKGROUND_AWAKE))
        os_wake_one(&background_state);
}

/* Parking takes two steps, or work that arrived just before it would be missed. First the thread
 * says that it is parked, but sleeps with a timer. If the next step is idle too, and nobody has
 * woken the thread, it sleeps without a timer. After being woken it naps before it parks again, so
 * that a busy game does not keep waking it. */
static void rest(struct background_plan plan, uint32_t state) {
    if (plan.idle && state == BACKGROUND_PARKED) {
        os_wait(&background_state, state);
        return;
    }
    uint32_t next = plan.idle && state != BACKGROUND_AWAKE ? BACKGROUND_PARKED : BACKGROUND_NAPPING;
    if (change_state(state, next)) os_wait_at_most(&background_state, next, plan.wait_ms);
}

static void *run(void *unused) {
    (void)unused;
    self.id = os_this_thread();
    set_running(self.id.thread, os_thread_pointer());
    os_syscall(SYS_prctl, PR_SET_NAME, "sumac-heap");
    /* Under SCHED_BATCH, this thread does not preempt a thread of the game's when it wakes. */
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    while (background_is_running()) {
        struct background_plan plan = self.step();
        uint32_t state = LOAD_RELAXED(background_state);
        if (plan.wait_ms && state != BACKGROUND_ABSENT) rest(plan, state);
    }
    set_running(0, 0);
    return NULL;
}

void background_start(thread_creator *create, struct background_plan (*step)(void)) {
    if (background_is_running()) return;
    background_stop();
    self.step = step;
    STORE_RELAXED(background_state, BACKGROUND_AWAKE);
    self.joinable =
        os_create_quiet_thread(create, &self.thread, run, STACK_SIZE, &(sigset_t){0}) == 0;
    if (!self.joinable) STORE_RELAXED(background_state, BACKGROUND_ABSENT);
}

int background_thread_id(void) {
    return LOAD_RELAXED(running_id);
}

void background_dismiss(void) {
    if (EXCHANGE_RELAXED(background_state, BACKGROUND_ABSENT) > BACKGROUND_AWAKE)
        os_wake_one(&background_state);
}

void background_stop(void) {
    if (!self.joinable) return;
    background_dismiss();
    pthread_join(self.thread, NULL);
    self.joinable = false;
    os_await_gone(self.id);
}

void background_forget(void) {
    STORE_RELAXED(background_state, BACKGROUND_ABSENT);
    set_running(0, 0);
    self.joinable = false;
}
