/* Sumac's background thread is there only while the game has threads, and is in nobody's way. */
#include "case.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Does not use the heap, which would wake the background thread. -1 if there is no such field. */
static long status_of(long thread, const char *field) {
    char path[60], text[4096] = "";
    snprintf(path, sizeof path, "/proc/self/task/%ld/status", thread);
    int file = open(path, O_RDONLY);
    const char *line = read(file, text, sizeof text - 1) > 0 ? strstr(text, field) : NULL;
    close(file);
    return line ? strtol(line + strlen(field), NULL, 10) : -1;
}

/* Its id, or 0. */
static long thread_with(const char *status_line) {
    long found = 0;
    DIR *threads = opendir("/proc/self/task");
    MUST(threads);
    for (struct dirent *entry; (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        if (status_of(thread, status_line) == 0) found = thread;
    }
    closedir(threads);
    return found;
}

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
