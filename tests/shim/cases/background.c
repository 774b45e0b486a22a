/* Sumac's background thread is there only while the game has threads, and is in nobody's way. */
#include "case.h"

#include <dirent.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

static long background_thread(void) {
    return thread_with("Name:\tsumac-heap");
}

static bool has_background_thread(void) {
    return background_thread() != 0;
}

static void wait_until(bool present) {
    for (int i = 0; i < 2000 && has_background_thread() != present; i++) usleep(10000);
    MUST(has_background_thread() == present);
}

static sem_t may_end;

static void *wait_to_end(void *unused) {
    while (sem_wait(&may_end) != 0) continue;
    return unused;
}

static void end(pthread_t thread) {
    sem_post(&may_end);
    pthread_join(thread, NULL);
}

CASE(the_background_thread_comes_and_goes_with_the_games) {
    free(filled(100 * MB, 1));
    for (int round = 0; round < 2; round++) {
        MUST(!has_background_thread());
        pthread_t thread = start_thread(wait_to_end, NULL);
        wait_until(true);
        end(thread);
        wait_until(false);
    }
}

static int wait_as_c11_thread(void *unused) {
    return wait_to_end(unused) != NULL;
}

CASE(the_background_thread_comes_and_goes_with_c11_threads) {
    thrd_t thread;
    MUST(thrd_create(&thread, wait_as_c11_thread, NULL) == thrd_success);
    wait_until(true);
    sem_post(&may_end);
    MUST(thrd_join(thread, NULL) == thrd_success);
    wait_until(false);
}

CASE(the_background_thread_can_be_turned_off) {
    pthread_t thread = start_thread(wait_to_end, NULL);
    MUST(status_of(getpid(), "Threads:") == 2);
    end(thread);
}

CASE(the_background_thread_does_not_wake_in_an_idle_game) {
    start_thread(wait_to_end, NULL);
    wait_until(true);
    long thread = background_thread(), before = -1, after = 0;
    for (int i = 0; i < 30 && after != before; i++) {
        before = status_of(thread, "voluntary_ctxt_switches:");
        usleep(500000);
        after = status_of(thread, "voluntary_ctxt_switches:");
    }
    CHECK(after > 0 && after == before, "it woke %ld times in half a second", after - before);
}

CASE(a_forked_child_gets_a_background_thread_of_its_own) {
    start_thread(wait_to_end, NULL);
    wait_until(true);
    pid_t child = fork();
    if (!child) {
        MUST(!has_background_thread());
        start_thread(wait_to_end, NULL);
        wait_until(true);
        _exit(0);
    }
    expect_success_of(child);
}

static cpu_set_t processors_at_start;
static int nice_at_start;

static void note_scheduling(void) {
    MUST(sched_getaffinity(0, sizeof processors_at_start, &processors_at_start) == 0);
    nice_at_start = getpriority(PRIO_PROCESS, 0);
}

static void pin_this_thread(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    MUST(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void check_scheduling_of(const char *name, int policy) {
    char status_line[40];
    snprintf(status_line, sizeof status_line, "Name:\t%s", name);
    for (int i = 0; i < 2000 && !thread_with(status_line); i++) usleep(10000);
    pid_t thread = (pid_t)thread_with(status_line);
    cpu_set_t processors;
    CHECK(thread && !sched_getaffinity(thread, sizeof processors, &processors), "no %s", name);
    CHECK(CPU_EQUAL(&processors, &processors_at_start),
          "%s may run on %d processors, and the process started with %d", name,
          CPU_COUNT(&processors), CPU_COUNT(&processors_at_start));
    int found = sched_getscheduler(thread), nice = getpriority(PRIO_PROCESS, thread);
    CHECK(found == SCHED_OTHER || found == policy, "%s has the policy %d", name, found);
    CHECK(nice == nice_at_start, "%s has the nice value %d", name, nice);
}

static void *check_sumacs_threads(void *unused) {
    check_scheduling_of("sumac-heap", SCHED_BATCH);
    check_scheduling_of("sumac-control", SCHED_OTHER);
    sem_post(&may_end);
    check_scheduling_of("sumac-exit", SCHED_OTHER);
    return unused;
}

/* Has this thread create each of Sumac's. A change of group starts the control thread afresh. */
static void start_and_check_sumacs_threads(void) {
    MUST(setgid(getgid()) == 0);
    start_thread(check_sumacs_threads, NULL);
    pthread_exit(wait_to_end(NULL));
}

CASE(sumacs_threads_are_not_pinned_with_the_games) {
    note_scheduling();
    pin_this_thread();
    start_and_check_sumacs_threads();
}

/* Being pinned before any constructor stands for taskset. */
PREPARED_CASE(sumacs_threads_stay_on_the_processors_of_the_start, pin_this_thread) {
    note_scheduling();
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    MUST(sched_setaffinity(0, sizeof all, &all) == 0);
    start_and_check_sumacs_threads();
}

static void become_real_time(void) {
    if (setpriority(PRIO_PROCESS, 0, nice_at_start - 5) != 0 ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) != 0)
        skip("this user may not raise a thread's priority");
}

CASE(sumacs_threads_do_not_take_the_games_priority) {
    note_scheduling();
    become_real_time();
    start_and_check_sumacs_threads();
}

/* A new thread that waits behind this one for its processor cannot move itself to another. */
CASE(sumacs_threads_are_not_stuck_behind_a_real_time_thread) {
    note_scheduling();
    pin_this_thread();
    become_real_time();
    start_thread(wait_to_end, NULL);
    int real_time = 0;
    DIR *threads = opendir("/proc/self/task");
    MUST(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        real_time += thread && sched_getscheduler(thread) == SCHED_FIFO;
    }
    closedir(threads);
    CHECK(real_time == 2, "%d threads are real-time, and the game has 2", real_time);
    wait_until(true);
}

static void *free_a_level(void *unused) {
    free(filled(100 * MB, 1));
    return unused;
}

/* Each of these gives the background thread a reason to outlive the game's. */
static void have_had_threads(void) {
    for (int i = 0; i < 3; i++) run_in_thread(exercise_as_thread, NULL);
    run_in_thread(free_a_level, NULL);
    usleep(50000); /* a thread can be joined a little before the kernel has done with it */
}

/* The kernel allows this, which needs no privilege, only to a process with one thread. */
static void unshare_threads(void) {
    int error = unshare(CLONE_THREAD | CLONE_SIGHAND | CLONE_VM) == 0 ? 0 : errno;
    if (error == EPERM) skip("unshare is forbidden here");
    CHECK(!error, "unshare failed: %s", strerror(error));
}

CASE(a_program_that_has_had_threads_calls_unshare) {
    for (int round = 0; round < 3; round++) {
        have_had_threads();
        unshare_threads();
    }
}

/* A traced thread stays in its process until the tracer has waited for it. */
static pid_t delay_the_end_of(long thread) {
    int attached[2];
    MUST(pipe(attached) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pid_t tracer = fork();
    if (!tracer) {
        MUST(ptrace(PTRACE_SEIZE, thread, NULL, NULL) == 0 && write(attached[1], "", 1) == 1);
        MUST(waitid(P_PID, thread, &(siginfo_t){0}, WEXITED | WNOWAIT | __WALL) == 0);
        usleep(100000);
        _exit(waitpid((pid_t)thread, NULL, __WALL) != thread);
    }
    close(attached[1]);
    MUST(read(attached[0], &(char){0}, 1) == 1);
    return tracer;
}

static void *note_id_and_wait(void *id) {
    *(long *)id = syscall(SYS_gettid);
    return wait_to_end(NULL);
}

/* On a busy machine, a thread that has been joined may wait for a processor to finish ending. */
CASE(unshare_waits_for_a_thread_that_is_slow_to_end) {
    long control = thread_with("Name:\tsumac-control"), games = 0;
    pid_t tracer;
    if (control) {
        tracer = delay_the_end_of(control);
    } else {
        pthread_t thread = start_thread(note_id_and_wait, &games);
        wait_until(true);
        tracer = delay_the_end_of(background_thread());
        end(thread);
        while (status_of(games, "Threads:") > 0) usleep(1000);
    }
    unshare_threads();
    expect_success_of(tracer);
}

/* Only the calling thread keeps its capabilities, and glibc aborts if the threads then disagree. */
CASE(a_program_that_has_had_threads_changes_its_user_in_steps) {
    if (geteuid() != 0) skip("only root can change its user");
    have_had_threads();
    uint32_t header[2] = {0x20080522}, capabilities[6];
    MUST(prctl(PR_SET_KEEPCAPS, 1) == 0 && syscall(SYS_capget, header, capabilities) == 0);
    MUST(setresuid(65534, 65534, 65534) == 0 && syscall(SYS_capset, header, capabilities) == 0);
    MUST(setresgid(65534, 65534, 65534) == 0);
}

CASE(a_signal_that_the_games_threads_block_stays_pending) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    have_had_threads();
    sigprocmask(SIG_BLOCK, &only, NULL);
    kill(getpid(), SIGUSR1);
    usleep(50000);
    MUST(sigtimedwait(&only, NULL, &(struct timespec){0}) == SIGUSR1);
}
