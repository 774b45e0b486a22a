/* A process's start and end, its children, its signals and its descriptors. */
#include "case.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char *early_block;

static void do_nothing(void) {}

/* Overflows libc's own tables, so that the first heap call is made with its locks held. */
static void allocate_from_inside_libc(void) {
    pthread_key_t key;
    for (int i = 0; i < 40; i++) MUST(pthread_key_create(&key, NULL) == 0);
    for (int i = 0; i < 100; i++) MUST(atexit(do_nothing) == 0);
    MUST(pthread_setspecific(key, &early_block) == 0);
    exercise_heap();
    early_block = filled(100, 'e');
}

__attribute__((destructor)) static void allocate_in_a_destructor(void) {
    if (early_block) exercise_heap();
}

/* Streams are flushed after the destructors of every library. */
static ssize_t allocate_in_the_last_flush(void *cookie, const char *bytes, size_t count) {
    (void)cookie, (void)bytes, (void)count;
    exercise_heap();
    MUST(holds(early_block, 100, 'e'));
    free(early_block);
    stop_churn();
    _exit(0);
}

PREPARED_CASE(the_heap_works_before_constructors_and_after_exit, allocate_from_inside_libc) {
    start_churn();
    FILE *stream =
        fopencookie(NULL, "w", (cookie_io_functions_t){.write = allocate_in_the_last_flush});
    MUST(stream && fputc('x', stream) == 'x');
    exit(3); /* only that flush makes it a success */
}

static void register_many_fork_handlers(void) {
    for (int i = 0; i < 200; i++) MUST(pthread_atfork(do_nothing, do_nothing, do_nothing) == 0);
}

static void fork_repeatedly(int count) {
    start_churn();
    for (int i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0) {
            free_churned_blocks();
            pthread_t thread = start_thread(exercise_as_thread, NULL);
            exercise_heap();
            pthread_join(thread, NULL);
            malloc_trim(0);
            _exit(0);
        }
        expect_success_of(child);
    }
    stop_churn();
}

CASE(a_child_forked_under_load_has_a_heap) {
    fork_repeatedly(24);
}

PREPARED_CASE(the_first_call_may_come_from_pthread_atfork, register_many_fork_handlers) {
    fork_repeatedly(2);
}

/* A library whose constructor runs before the allocator's may register such handlers. */
static void register_allocating_handlers(void) {
    MUST(pthread_atfork(exercise_heap, exercise_heap, exercise_heap) == 0);
}

PREPARED_CASE(fork_handlers_allocate, register_allocating_handlers) {
    register_allocating_handlers();
    fork_repeatedly(8);
}

static void *fork_twice(void *block) {
    for (int generation = 0; generation < 2; generation++) {
        pid_t child = fork();
        if (child) {
            expect_success_of(child);
            MUST(holds(block, MB, generation));
            if (generation) exit(0);
            return NULL;
        }
        memset(block, generation + 1, MB);
        exercise_heap();
    }
    free(block);
    return NULL; /* the last thread's return ends the grandchild */
}

CASE(children_of_a_thread_have_their_own_copies) {
    run_in_thread(fork_twice, filled(MB, 0));
}

static volatile sig_atomic_t children_ended;

static void count_child(int signal) {
    children_ended += signal == SIGCHLD;
}

CASE(the_only_children_are_the_programs_own) {
    char *command[] = {"/bin/sh", "-c", "exit 0", NULL};
    signal(SIGCHLD, count_child);
    pid_t child;
    MUST(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    exercise_heap();
    expect_success_of(child);
    MUST(children_ended == 1 && wait(NULL) == -1 && errno == ECHILD);
}

/* Any other thread that left the signal unblocked would die of it. */
CASE(a_blocked_signal_waits_for_the_program) {
    sigset_t set;
    int received;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    MUST(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0 && kill(getpid(), SIGTERM) == 0);
    exercise_heap();
    MUST(sigwait(&set, &received) == 0 && received == SIGTERM);
}

/* glibc has every thread of the process make this call, and waits until they all have. */
CASE(a_program_changes_its_user) {
    MUST(setuid(getuid() ? getuid() : 65534) == 0);
    run_in_thread(exercise_as_thread, NULL);
}

CASE(a_program_clears_its_environment_and_moves) {
    MUST(clearenv() == 0 && chdir("/") == 0);
    run_in_thread(exercise_as_thread, NULL);
}

enum { DESCRIPTORS = 1100 };

static void close_everything(void) {
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) close(descriptor);
}

/* A child reuses the descriptors, so that the parent also sees what is written during exit. */
CASE(reused_descriptors_get_nothing_of_the_heaps) {
    int file = open("reused", O_RDWR | O_CREAT | O_TRUNC, 0600);
    pid_t child = fork();
    if (child == 0) {
        close_everything();
        exercise_heap();
        MUST(open("reused", O_WRONLY) == 0);
        for (int descriptor = 1; descriptor < DESCRIPTORS; descriptor++) dup2(0, descriptor);
        run_in_thread(exercise_as_thread, NULL);
        malloc_trim(0);
        exit(0);
    }
    expect_success_of(child);
    struct stat status;
    MUST(fstat(file, &status) == 0 && status.st_size == 0);
}

static void close_input_and_output(void) {
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
}

PREPARED_CASE(the_lowest_descriptors_stay_free, close_input_and_output) {
    run_in_thread(exercise_as_thread, NULL);
    for (int lowest = 0; lowest < 8; lowest++)
        if (lowest != STDERR_FILENO) MUST(dup(STDERR_FILENO) == lowest);
}

static int pipe_ends[2];

static void open_pipe(void) {
    MUST(pipe2(pipe_ends, O_NONBLOCK) == 0);
}

/* A copy of the writing end, kept anywhere, would keep the reader waiting. */
PREPARED_CASE(closing_a_pipe_ends_it, open_pipe) {
    close(pipe_ends[1]);
    MUST(read(pipe_ends[0], &(char){0}, 1) == 0);
}

static _Atomic bool stop_forking; /* guards no data */

static void *fork_until_stopped(void *unused) {
    while (!stop_forking) {
        pid_t child = fork();
        if (!child) _exit(0);
        expect_success_of(child);
    }
    return unused;
}

/* With this many streams open, popen allocates under a lock that fork takes from glibc 2.41. */
CASE(one_thread_forks_while_another_calls_popen) {
    unsetenv("LD_PRELOAD");
    unsetenv("SUMAC_OPTIONS");
    /* NOLINTBEGIN(cert-env33-c) */
    for (int i = 0; i < 8; i++) MUST(popen(":", "r"));
    pthread_t forker = start_thread(fork_until_stopped, NULL);
    for (int i = 0; i < 400; i++) MUST(pclose(popen(":", "r")) == 0);
    /* NOLINTEND(cert-env33-c) */
    stop_forking = true;
    pthread_join(forker, NULL);
}

static void allocate_in_handler(int number) {
    (void)number;
    free(malloc(100)); /* NOLINT(bugprone-signal-handler): that is the point */
}

/* test_neighbours.py sends the signals. */
CASE(a_program_with_an_allocating_handler_forks) {
    exercise_heap();
    signal(SIGUSR1, allocate_in_handler);
    pid_t child = fork();
    if (!child) _exit(0);
    expect_success_of(child);
    _exit(0);
}
