/* A thread for each kind of wait. Each holds three blocks, whose sizes tell which thread and where:
 * in a register that calls preserve, on its stack, and as an argument of its call.
 *
 *   waiters timed      each waits for WAIT_MS
 *   waiters patient    each waits without a limit
 *
 * It prints its pid once all of them wait. For each line of input, it prints a line with the name
 * and the error of every wait that has ended. */
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WAIT_MS = 700, IN_REGISTER = 1000, ON_STACK = 2000, AS_ARGUMENT = 3000 };

static bool is_timed;
static int semaphores;

#define MILLISECONDS (is_timed ? WAIT_MS : -1)
#define TIMESPEC (is_timed ? &(struct timespec){0, WAIT_MS * 1000000L} : NULL)

static int make_socket(size_t bytes_to_read) {
    int pair[2];
    struct timeval limit = {0, is_timed ? WAIT_MS * 1000 : 0};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0 ||
        setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) != 0 ||
        write(pair[1], "x", bytes_to_read) < 0)
        abort();
    return pair[0];
}

static long in_epoll_wait(void *buffer) {
    return epoll_wait(epoll_create1(0), buffer, 1, MILLISECONDS);
}

static long in_epoll_pwait(void *buffer) {
    return epoll_pwait(epoll_create1(0), buffer, 1, MILLISECONDS, NULL);
}

static long in_sigtimedwait(void *buffer) {
    return sigtimedwait(&(sigset_t){0}, buffer, TIMESPEC);
}

static long in_semtimedop(void *buffer) {
    *(struct sembuf *)buffer = (struct sembuf){.sem_op = -1};
    return semtimedop(semaphores, buffer, 1, TIMESPEC);
}

static long in_recv(void *buffer) {
    return recv(make_socket(0), buffer, 1, 0);
}

static long in_recvfrom(void *buffer) {
    return recvfrom(make_socket(0), buffer, 1, 0, NULL, NULL);
}

static long in_recvmsg(void *buffer) {
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, 1}, .msg_iovlen = 1};
    return recvmsg(make_socket(0), &message, 0);
}

static long in_poll(void *buffer) {
    *(struct pollfd *)buffer = (struct pollfd){.fd = -1};
    return poll(buffer, 1, MILLISECONDS);
}

static long in_select(void *buffer) {
    return select(0, buffer, NULL, NULL, is_timed ? &(struct timeval){0, WAIT_MS * 1000} : NULL);
}

static long in_nanosleep(void *buffer) {
    return nanosleep(TIMESPEC ?: &(struct timespec){1000000, 0}, buffer);
}

static long in_futex(void *buffer) {
    return syscall(SYS_futex, buffer, FUTEX_WAIT_PRIVATE, 0, TIMESPEC, NULL, 0);
}

static long in_read_of_socket(void *buffer) {
    return read(make_socket(0), buffer, 1);
}

static long in_read_of_terminal(void *buffer) {
    int master, terminal;
    struct termios settings = {.c_cflag = CREAD};
    settings.c_cc[is_timed ? VTIME : VMIN] = is_timed ? WAIT_MS / 100 : 1;
    if (openpty(&master, &terminal, NULL, &settings, NULL) != 0) abort();
    return read(terminal, buffer, 1);
}

static long in_io_getevents(void *buffer) {
    aio_context_t context = 0;
    if (syscall(SYS_io_setup, 1, &context) != 0) return in_poll(buffer); /* Linux may lack it */
    return syscall(SYS_io_getevents, context, 1, 1, buffer, TIMESPEC);
}

/* These two have done a part of their work, and never finish. */
static long in_long_write(void *buffer) {
    static char bytes[2 << 20];
    void *volatile kept = buffer;
    int ends[2];
    return pipe(ends) ?: write(ends[1], bytes, sizeof bytes) + !kept;
}

static long in_recv_of_all(void *buffer) {
    int socket = make_socket(1);
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0}, sizeof(struct timeval));
    return recv(socket, buffer, 2, MSG_WAITALL);
}

#define WAITER(name, ...)                                                                          \
    { #name, in_##name, __VA_ARGS__ }

static struct waiter {
    const char *name;
    long (*wait)(void *buffer);
    bool only_timed;
    _Atomic int thread, outcome; /* the second is 0 while it waits, and then errno + 1 */
} waiters[] = {
    WAITER(epoll_wait, false, 0, 0),
    WAITER(epoll_pwait, false, 0, 0),
    WAITER(sigtimedwait, false, 0, 0),
    WAITER(semtimedop, false, 0, 0),
    WAITER(recv, false, 0, 0),
    WAITER(recvfrom, false, 0, 0),
    WAITER(recvmsg, false, 0, 0),
    WAITER(poll, false, 0, 0),
    WAITER(select, false, 0, 0),
    WAITER(nanosleep, false, 0, 0),
    WAITER(futex, false, 0, 0),
    WAITER(read_of_socket, false, 0, 0),
    WAITER(read_of_terminal, false, 0, 0),
    WAITER(io_getevents, true, 0, 0),
    WAITER(long_write, true, 0, 0),
    WAITER(recv_of_all, true, 0, 0),
};
enum { WAITERS = sizeof waiters / sizeof *waiters };

__attribute__((noinline)) static uintptr_t disguised_block(size_t size) {
    return ~(uintptr_t)calloc(1, size);
}

/* Wipes the addresses that calls have left below the stack pointer. */
__attribute__((noinline)) static void scrub_stack(void) {
    char below[32 * 1024];
    explicit_bzero(below, sizeof below);
}

#if defined(__x86_64__)
#define PRESERVED "r15"
#elif defined(__aarch64__)
#define PRESERVED "x28"
#else
#define PRESERVED "edi"
#endif

static void *run_waiter(void *argument) {
    struct waiter *waiter = argument;
    size_t index = waiter - waiters;
    volatile uintptr_t disguised[] = {disguised_block(IN_REGISTER + index),
                                      disguised_block(ON_STACK + index),
                                      disguised_block(AS_ARGUMENT + index)};
    scrub_stack();
    waiter->thread = (int)syscall(SYS_gettid);
    volatile uintptr_t on_stack = ~disguised[1];
    register uintptr_t in_register __asm__(PRESERVED) = ~disguised[0];
    __asm__ volatile("" : "+r"(in_register));
    long result = waiter->wait((void *)~disguised[2]);
    waiter->outcome = 1 + (result < 0 ? errno : 0);
    for (;; pause()) __asm__ volatile("" : : "r"(in_register), "m"(on_stack), "m"(disguised));
    return NULL;
}

static bool is_asleep(int thread) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    FILE *file = fopen(path, "r");
    bool asleep = file && fscanf(file, "%*d %*s %c", &state) == 1 && state == 'S';
    if (file) fclose(file);
    return asleep;
}

int main(int argc, char **argv) {
    is_timed = argc > 1 && !strcmp(argv[1], "timed");
    semaphores = semget(IPC_PRIVATE, 1, 0600);
    for (struct waiter *waiter = waiters; waiter < waiters + WAITERS; waiter++) {
        if (waiter->only_timed && !is_timed) continue;
        if (pthread_create(&(pthread_t){0}, NULL, run_waiter, waiter) != 0) return 1;
        while (!is_asleep(waiter->thread)) usleep(100);
    }
    printf("%d\n", getpid());
    while (fflush(stdout) == 0 && getchar() != EOF) {
        for (struct waiter *waiter = waiters; waiter < waiters + WAITERS; waiter++)
            if (waiter->outcome) printf("%s %d ", waiter->name, waiter->outcome - 1);
        putchar('\n');
    }
    return semctl(semaphores, 0, IPC_RMID) != 0;
}
