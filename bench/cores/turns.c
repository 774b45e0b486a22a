/* Runs real threads one at a time, in the order of their simulated clocks. Every thread has a core
 * to itself, so its clock does not depend on how many others there are unless it waits for them. */
#include "runtime.h"
#include "workloads/workload.h"

#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

/* A slice lasts for up to this long. Much longer, and threads would seldom meet inside a slow path.
 * Much shorter, and the simulation would spend all its time switching threads. */
enum { LONGEST_SLICE_NS = 200 };

/* Allocators take a time of 0 to mean "never", so the machine has been up for a while. */
#define BOOT_NS UINT64_C(1000000000000)

struct thread {
    uint64_t clock;        /* when it next runs, or NEVER */
    const void *sleeps_on; /* the address that wakes it early, if any */
    sem_t turn;            /* posted when it is to run */
    void *(*run)(void *);
    void *argument;
};

static struct thread threads[MOST_THREADS];
static int thread_count;
static _Thread_local struct thread *self;

static struct {
    uint64_t start, end;
    uint64_t random;
} slice = {.start = BOOT_NS};

void runtime_fail(const char *what) {
    fprintf(stderr, "%s\n", what);
    _exit(1);
}

static uint64_t setting(const char *name) {
    const char *text = getenv(name);
    if (!text) runtime_fail("the simulation has no settings; start it with bench/cores/count");
    return strtoull(text, NULL, 10);
}

unsigned core_count(void) {
    uint64_t count = setting("SIMULATED_CORES");
    if (count < 1 || count > MOST_CORES) runtime_fail("there must be from 1 to 120 threads");
    return count;
}

uint64_t simulation_seed(void) {
    return setting("SIMULATED_SEED");
}

int current_thread(void) {
    return self ? (int)(self - threads) : -1;
}

uint64_t simulated_now(void) {
    return slice.start;
}

static struct thread *begin_next_slice(void) {
    struct thread *next = threads;
    for (int i = 1; i < thread_count; i++)
        if (threads[i].clock < next->clock) next = &threads[i];
    if (next->clock == NEVER) runtime_fail("deadlock: every thread is waiting for another");
    slice.start = next->clock;
    slice.end = slice.start + 1 + random_below(&slice.random, LONGEST_SLICE_NS);
    return next;
}

static void await_turn(void) {
    int saved = errno;
    while (sem_wait(&self->turn) != 0) continue;
    errno = saved;
}

static void end_turn(void) {
    struct thread *next = begin_next_slice();
    if (next == self) return;
    sem_post(&next->turn);
    await_turn();
}

void spend(uint64_t nanoseconds) {
    if (!self) return;
    self->clock += nanoseconds;
    if (self->clock >= slice.end) end_turn();
}

void spend_and_yield(uint64_t nanoseconds) {
    if (!self) return;
    self->clock += nanoseconds;
    end_turn();
}

bool sleep_until(uint64_t deadline, const void *address) {
    if (!self) return false;
    if (deadline > self->clock) self->clock = deadline;
    self->sleeps_on = address;
    end_turn();
    bool woken = address && !self->sleeps_on;
    self->sleeps_on = NULL;
    return woken;
}

int wake(const void *address, int most) {
    if (!self) return 0;
    int woken = 0;
    /* Starting after the caller keeps threads with low numbers from always being first. */
    for (int i = 1; i < thread_count && woken < most; i++) {
        struct thread *thread = &threads[(current_thread() + i) % thread_count];
        if (thread->sleeps_on != address) continue;
        thread->sleeps_on = NULL;
        thread->clock = self->clock;
        woken++;
    }
    return woken;
}

static struct thread *add_thread(void) {
    if (thread_count == MOST_THREADS) runtime_fail("the allocator starts too many threads");
    struct thread *thread = &threads[thread_count++];
    thread->clock = NEVER;
    sem_init(&thread->turn, 0, 0);
    return thread;
}

static void *run_in_turns(void *thread) {
    self = thread;
    await_turn();
    void *result = self->run(self->argument);
    self->clock = NEVER;
    self = NULL;
    sem_post(&begin_next_slice()->turn);
    return result;
}

/* libc calls the allocator while it creates a thread, so other threads may run in between. The new
 * thread's clock is set only once the thread is there to take its turn. */
int create_in_turns(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                    void *(*run)(void *), void *argument) {
    if (!self) runtime_fail("the allocator starts a thread before the simulation has begun");
    struct thread *added = add_thread();
    added->run = run;
    added->argument = argument;
    int error = create(thread, attributes, run_in_turns, added);
    if (!error) added->clock = self->clock;
    return error;
}

__attribute__((constructor)) static void adopt_first_thread(void) {
    slice.random = simulation_seed();
    self = add_thread();
    self->clock = BOOT_NS;
}
