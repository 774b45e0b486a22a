#include "puppet.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sumac/sumac.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static volatile sig_atomic_t disturbances;

static void note_signal(int number) {
    (void)number;
    disturbances++;
}

static void note_fork(void) {
    disturbances++;
}

static long watch(struct order order) {
    (void)order;
    signal(SIGCHLD, note_signal);
    signal(SIGPIPE, note_signal);
    signal(SIGXFSZ, note_signal);
    return pthread_atfork(note_fork, NULL, NULL);
}

static long count_disturbances(struct order order) {
    (void)order;
    return disturbances + (waitpid(-1, NULL, WNOHANG | __WALL) != -1);
}

/* Waits for input in a call that the kernel does not restart after a stop. */
static long await_input(struct order order) {
    (void)order;
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    long error = epoll_wait(poller, &event, 1, -1) < 0 ? errno : 0;
    close(poller);
    return error;
}

/* Yama may let only an ancestor trace. A crash reporter names its handler like this. */
static long name_tracer(struct order order) {
    return prctl(PR_SET_PTRACER, order.number, 0, 0, 0);
}

static long change_directory(struct order order) {
    return chdir(order.text);
}

/* Puts a file of the game's on every descriptor from `number` up. */
static long reuse_descriptors(struct order order) {
    int file = open(order.text, O_WRONLY | O_CREAT, 0666);
    for (int descriptor = (int)order.number; descriptor < 64; descriptor++) dup2(file, descriptor);
    return file < 0;
}

/* The child takes the orders until it exits; then the answer is its status. */
static long hand_over(struct order order) {
    pid_t child = fork();
    if (child == 0 && *order.text) execl(order.text, order.text, NULL);
    if (child == 0) return getpid();
    int status;
    waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}

static long become(struct order order) {
    return execl(order.text, order.text, NULL);
}

static void *obey_and_print(void *unused) {
    obey();
    printf("last words");
    return unused;
}

static long end_main_thread(struct order order) {
    (void)order;
    pthread_t thread;
    pthread_create(&thread, NULL, obey_and_print, NULL);
    pthread_exit(NULL);
}

static void *sleep_or_end(void *sleeps) {
    while (sleeps) pause();
    return NULL;
}

/* With 0 the thread ends at once, and is joined. */
static long start_thread(struct order order) {
    pthread_t thread;
    return pthread_create(&thread, NULL, sleep_or_end, (void *)order.number) ||
           (!order.number && pthread_join(thread, NULL));
}

static long enter_user_namespace(struct order order) {
    (void)order;
    return unshare(CLONE_NEWUSER) ? errno : 0;
}

static const char *fiber_path;
static long fiber_result;

static void dump_in_fiber(void) {
    fiber_result = sumac_dump_unflagged_allocs(fiber_path);
}

/* The answer is -1 if the dump failed, or used more than `number` bytes of stack. */
static long dump_on_small_stack(struct order order) {
    static char stack[256 * 1024];
    static ucontext_t here, there;
    fiber_path = order.text;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, dump_in_fiber, 0);
    swapcontext(&here, &there);
    for (size_t i = 0; i < sizeof stack - order.number; i++)
        if (stack[i]) return -1;
    return fiber_result;
}

const struct trick process_tricks[] = {
    {"watch", watch},
    {"disturbances", count_disturbances},
    {"await_input", await_input},
    {"name_tracer", name_tracer},
    {"chdir", change_directory},
    {"reuse_descriptors", reuse_descriptors},
    {"fork", hand_over},
    {"exec", become},
    {"thread", start_thread},
    {"unshare", enter_user_namespace},
    {"end_main_thread", end_main_thread},
    {"dump_on_small_stack", dump_on_small_stack},
    {0},
};
