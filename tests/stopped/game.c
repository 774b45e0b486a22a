/* A game whose main thread uses the heap while its other threads are stopped, as a garbage
 * collector stops them. It ends with an error if the main thread hangs.
 *
 *   stopped-game signals COUNT   stops busy threads by a signal COUNT times, and goes on
 *                                until it has input
 *   stopped-game steps COUNT     stops a new thread at each instruction that it has not run
 *                                before, during its first COUNT or so
 *   stopped-game exit 0          exits while a thread is stopped inside malloc
 *
 * It prints its pid, and at the end the numbers that the test compares with a snapshot. */
#include "actor.h"

#include "kit/require.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-signal-handler): the handlers stand for a collector's, or end the test */
enum { WORKERS = 3, HANG_SECONDS = 30, PLAYS_PER_STOP = 12 };

static struct actor actors[1 + WORKERS] = {
    {.random = 1}, {.random = 2}, {.random = 3}, {.random = 4}};
static sem_t stopped, resumed[1 + WORKERS];
static _Thread_local sem_t *own_resumed;
static atomic_bool is_over;
static long sleeps;

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue;
}

static void stay_stopped(int signal) {
    int saved = errno;
    (void)signal;
    sem_post(&stopped);
    wait_for(own_resumed);
    errno = saved;
}

static void report_hang(int signal) {
    (void)signal;
    REQUIRE(false, "the main thread waits for one that is stopped");
}

static long count_sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void play_alone(int plays) {
    alarm(HANG_SECONDS);
    long before = count_sleeps();
    while (plays--) actor_play(&actors[0]);
    sleeps += count_sleeps() != before;
}

/* These two make this thread pause the others, and it may be told to stop meanwhile. */
static void pause_the_game(uint64_t turn) {
    if (turn % 2) {
        sumac_count_unflagged_allocs();
        return;
    }
    pid_t child = fork();
    if (!child) _exit(!malloc(100000));
    int status;
    while (waitpid(child, &status, 0) < 0) MUST(errno == EINTR);
    MUST(status == 0);
}

static void *work(void *argument) {
    struct actor *actor = argument;
    own_resumed = &resumed[actor - actors];
    sem_post(&stopped);
    for (uint64_t turn = 1; !is_over; turn++) {
        actor_play(actor);
        if (turn % 256 == 0) actor_tidy(actor);
        if (turn % 1001 == 0 && actor == &actors[1]) pause_the_game(turn);
    }
    return NULL;
}

static void *play_once(void *unused) {
    actor_play(&actors[0]);
    return unused;
}

static bool has_input(void) {
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0;
}

static void stop_by_signals(int count) {
    pthread_t workers[1 + WORKERS], newcomer;
    signal(SIGUSR1, stay_stopped);
    for (int i = 1; i <= WORKERS; i++) {
        MUST(pthread_create(&workers[i], NULL, work, &actors[i]) == 0);
        wait_for(&stopped);
    }
    for (int stop = 1; stop <= count || !has_input(); stop++) {
        for (int i = 1; i <= WORKERS; i++) pthread_kill(workers[i], SIGUSR1);
        for (int i = 1; i <= WORKERS; i++) wait_for(&stopped);
        play_alone(PLAYS_PER_STOP);
        if (stop % 16 == 0) {
            MUST(pthread_create(&newcomer, NULL, play_once, NULL) == 0);
            pthread_join(newcomer, NULL);
        }
        if (stop % 128 == 0) actor_tidy(&actors[0]);
        for (int i = 1; i <= WORKERS; i++) sem_post(&resumed[i]);
        usleep(200);
    }
    is_over = true;
    for (int i = 1; i <= WORKERS; i++) pthread_join(workers[i], NULL);
}

#ifdef __x86_64__
/* A step takes microseconds, so after LONGEST_REPEAT with nothing new a call runs on freely. */
enum { TRAP_FLAG = 0x100, LONGEST_REPEAT = 1500 };
static volatile long most_steps, steps, repeats;
static bool has_run[1 << 20]; /* by the low bits of the instruction's address */

/* The processor raises SIGTRAP after each instruction while the flag is set. */
static void on_step(int signal, siginfo_t *info, void *interrupted) {
    ucontext_t *context = interrupted;
    (void)info;
    greg_t *registers = context->uc_mcontext.gregs;
    bool goes_on = ++repeats < LONGEST_REPEAT;
    registers[REG_EFL] = (registers[REG_EFL] & ~TRAP_FLAG) | (goes_on ? TRAP_FLAG : 0);
    bool *is_old = &has_run[(size_t)registers[REG_RIP] % sizeof has_run];
    steps++;
    if (!goes_on || *is_old || sigismember(&context->uc_sigmask, SIGUSR1)) return;
    *is_old = true;
    repeats = 0;
    stay_stopped(signal);
}

/* raise would block signals for a moment, and a trap that is blocked ends the process. */
static void begin_stepping(void) {
    repeats = 0;
    __asm__ volatile("int3");
}

/* Its key is newer than Sumac's, so it runs after Sumac has seen the thread end. */
static void end_stepping(void *unused) {
    (void)unused;
    repeats = LONGEST_REPEAT;
    is_over = true;
    sem_post(&stopped);
}

static void *live_in_steps(void *unused) {
    pthread_key_t key;
    MUST(pthread_key_create(&key, end_stepping) == 0 && pthread_setspecific(key, &key) == 0);
    own_resumed = &resumed[1];
    while (steps < most_steps) {
        begin_stepping();
        actor_play(&actors[1]);
    }
    begin_stepping();
    sumac_get_heap_stats(&(struct sumac_heap_stats){0}, sizeof(struct sumac_heap_stats));
    begin_stepping();
    return unused;
}

static void stop_in_steps(int count) {
    pthread_t thread;
    most_steps = count;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    MUST(pthread_create(&thread, NULL, live_in_steps, NULL) == 0);
    int stops = 0;
    for (wait_for(&stopped); !is_over; wait_for(&stopped), stops++) {
        play_alone(1);
        sem_post(&resumed[1]);
    }
    pthread_join(thread, NULL);
    REQUIRE(stops > 1000, "the thread was stopped only %d times", stops);
}
#else
static void stop_in_steps(int count) {
    REQUIRE(false, "taking %d single steps needs x86-64", count);
}
#endif

/* At the level full, the block is filled inside Sumac, which faults. */
static void *free_protected_block(void *block) {
    own_resumed = &resumed[1];
    free(block);
    return NULL;
}

static void exit_beside_a_stopped_thread(int status) {
    pthread_t thread;
    size_t page = (size_t)getpagesize();
    char *block = aligned_alloc(page, page);
    MUST(mprotect(block, page, PROT_READ) == 0);
    signal(SIGSEGV, stay_stopped);
    MUST(pthread_create(&thread, NULL, free_protected_block, block) == 0);
    wait_for(&stopped);
    alarm(HANG_SECONDS);
    exit(status);
}

int main(int count, char **words) {
    MUST(count == 3);
    signal(SIGALRM, report_hang);
    actors_start();
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    if (!strcmp(words[1], "exit")) exit_beside_a_stopped_thread(atoi(words[2]));
    (strcmp(words[1], "steps") ? stop_by_signals : stop_in_steps)(atoi(words[2]));
    actors_finish();
    MUST(sumac_check_heap() == 0);
    struct actor all = {0};
    size_t mappings = 0;
    for (int i = 0; i <= WORKERS; i++) {
        all.allocations += actors[i].allocations;
        all.frames += actors[i].frames;
        mappings += !!actors[i].mapping;
    }
    dprintf(STDOUT_FILENO, "%ld\n%llu\n%llu\n%zu\n", sleeps, (unsigned long long)all.allocations,
            (unsigned long long)all.frames, mappings);
    return 0;
}
/* NOLINTEND(bugprone-signal-handler) */
