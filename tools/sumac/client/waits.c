#include "client/waits.h"

#include "common/proc.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

enum { X86_64, I386, AARCH64, MACHINES, NONE = -1 };

/* The condition under which a call continues unharmed after a stop. "The argument" is the one whose
 * index is in struct call. */
enum condition {
    ALWAYS,
    IF_NEGATIVE, /* the argument, a timeout in milliseconds, is negative */
    IF_NULL,     /* the argument, a pointer to a timeout, is NULL */
    IF_PATIENT,  /* the descriptor has no timeout; `argument`, unless 0, is recv's flags */
};

/* The calls that can survive a stop, with their numbers on each architecture. Any other call is
 * left alone, including ipc and socketcall, through which glibc may make these calls on 32-bit x86.
 *
 * A stop makes the calls under IF_NEGATIVE and IF_NULL fail with EINTR, and the tracer restarts
 * them. On AArch64 it cannot, because the result has overwritten the first argument. */
static const struct call {
    int numbers[MACHINES];
    enum condition condition;
    int argument;
} resumable[] = {
    {{202, 240, 98}, ALWAYS, 0},        /* futex */
    {{NONE, 422, NONE}, ALWAYS, 0},     /* futex_time64 */
    {{449, 449, 449}, ALWAYS, 0},       /* futex_waitv */
    {{219, 0, 128}, ALWAYS, 0},         /* restart_syscall */
    {{35, 162, 101}, ALWAYS, 0},        /* nanosleep */
    {{230, 267, 115}, ALWAYS, 0},       /* clock_nanosleep */
    {{NONE, 407, NONE}, ALWAYS, 0},     /* clock_nanosleep_time64 */
    {{7, 168, NONE}, ALWAYS, 0},        /* poll */
    {{271, 309, 73}, ALWAYS, 0},        /* ppoll */
    {{NONE, 414, NONE}, ALWAYS, 0},     /* ppoll_time64 */
    {{23, 142, NONE}, ALWAYS, 0},       /* select */
    {{270, 308, 72}, ALWAYS, 0},        /* pselect6 */
    {{NONE, 413, NONE}, ALWAYS, 0},     /* pselect6_time64 */
    {{34, 29, NONE}, ALWAYS, 0},        /* pause */
    {{130, 179, 133}, ALWAYS, 0},       /* rt_sigsuspend */
    {{61, 114, 260}, ALWAYS, 0},        /* wait4 */
    {{247, 284, 95}, ALWAYS, 0},        /* waitid */
    {{232, 256, NONE}, IF_NEGATIVE, 3}, /* epoll_wait */
    {{281, 319, NONE}, IF_NEGATIVE, 3}, /* epoll_pwait */
    {{441, 441, NONE}, IF_NULL, 3},     /* epoll_pwait2 */
    {{128, 177, NONE}, IF_NULL, 2},     /* rt_sigtimedwait */
    {{NONE, 421, NONE}, IF_NULL, 2},    /* rt_sigtimedwait_time64 */
    {{220, 420, NONE}, IF_NULL, 3},     /* semtimedop */
    {{0, 3, 63}, IF_PATIENT, 0},        /* read */
    {{45, 371, 207}, IF_PATIENT, 3},    /* recvfrom */
    {{47, 372, 212}, IF_PATIENT, 2},    /* recvmsg */
    {{43, NONE, 202}, IF_PATIENT, 0},   /* accept */
    {{288, 364, 242}, IF_PATIENT, 0},   /* accept4 */
};

/* Returns the thread's architecture, as an index into `numbers`, or NONE. */
static int machine_of_thread(pid_t thread) {
    Elf32_Ehdr header;
    unsigned machine = proc_program_header(thread, &header) ? header.e_machine : EM_NONE;
    if (machine == EM_X86_64) return X86_64;
    if (machine == EM_386) return I386;
    return machine == EM_AARCH64 ? AARCH64 : NONE;
}

static bool has_no_timeout(int descriptor, bool is_socket) {
    if (is_socket) {
        struct timeval limit;
        socklen_t size = sizeof limit;
        return getsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &limit, &size) == 0 &&
               !limit.tv_sec && !limit.tv_usec;
    }
    struct termios terminal;
    return tcgetattr(descriptor, &terminal) != 0 || terminal.c_lflag & ICANON ||
           (!terminal.c_cc[VTIME] && terminal.c_cc[VMIN] <= 1);
}

/* Whether a read from one of the game's descriptors has no timeout. Only a socket or a terminal can
 * have a timeout, and reading the timeout takes a copy of the descriptor. */
static bool is_patient(pid_t process, pid_t thread, int descriptor) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", thread, descriptor);
    struct stat status;
    if (stat(path, &status) != 0) return false;
    if (!S_ISSOCK(status.st_mode) && !S_ISCHR(status.st_mode)) return true;
    int game = (int)syscall(SYS_pidfd_open, process, 0);
    int copy = game < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, game, descriptor, 0);
    bool patient = copy >= 0 && has_no_timeout(copy, S_ISSOCK(status.st_mode));
    if (copy >= 0) close(copy);
    if (game >= 0) close(game);
    return patient;
}

static enum stop_effect effect_on(const struct call *call, int machine, pid_t process, pid_t thread,
                                  const uint64_t *arguments) {
    uint64_t argument = arguments[call->argument];
    if (call->condition == ALWAYS) return STOP_IS_HARMLESS;
    if (call->condition == IF_NEGATIVE)
        return (int32_t)argument < 0 ? STOP_IS_HARMLESS : STOP_RENEWS_TIMEOUT;
    if (call->condition == IF_NULL) return argument ? STOP_RENEWS_TIMEOUT : STOP_IS_HARMLESS;
    /* A stop would make MSG_WAITALL return only the bytes that have come so far. */
    if (call->argument && argument & MSG_WAITALL) return STOP_MAY_HARM;
    if (is_patient(process, thread, (int)arguments[0])) return STOP_IS_HARMLESS;
    return call->argument && machine != AARCH64 ? STOP_RENEWS_TIMEOUT : STOP_MAY_HARM;
}

enum stop_effect effect_of_stop(pid_t process, pid_t thread, struct wait *wait) {
    g_autofree char *line = proc_read(thread, "syscall");
    /* A thread that is in no call has "running" or -1 there. */
    if (!line || !g_ascii_isdigit(*line)) return STOP_IS_HARMLESS;
    char *rest;
    long number = strtol(line, &rest, 10);
    for (size_t i = 0; i < WAIT_ARGUMENTS; i++) wait->arguments[i] = strtoull(rest, &rest, 16);
    wait->stack_pointer = strtoull(rest, NULL, 16);
    int machine = machine_of_thread(thread);
    for (size_t i = 0; machine != NONE && i < G_N_ELEMENTS(resumable); i++)
        if (resumable[i].numbers[machine] == number)
            return effect_on(&resumable[i], machine, process, thread, wait->arguments);
    return STOP_MAY_HARM;
}
