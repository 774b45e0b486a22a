/* Tells whether a thread can be stopped without the game's noticing.
 *
 * A stop wakes a thread from its system call. Linux resumes some calls where they were. Other calls
 * fail, return with part of their work done, or can only start again with their whole timeout.
 *
 * - A thread is stopped if it is running or sleeping, waits for a lock, a condition or a child, or
 *   is in poll or select.
 * - It is also stopped if it waits with no timeout in epoll_wait, sigwait, semop, read, recv or
 *   accept. On AArch64, the first three are excepted.
 * - In any other case it is left alone. The scan then has its stack and the call's arguments but no
 *   other register, so the snapshot labels `lost` approximate. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum { WAIT_ARGUMENTS = 6 };

/* The only registers that Linux shows without a stop, in /proc/PID/syscall. */
struct wait {
    uint64_t arguments[WAIT_ARGUMENTS];
    uint64_t stack_pointer;
};

enum stop_effect {
    STOP_IS_HARMLESS,
    STOP_RENEWS_TIMEOUT, /* the tracer can start the call again, with its whole timeout */
    STOP_MAY_HARM,
};

/* Sets `wait` unless the stop is harmless. */
enum stop_effect effect_of_stop(pid_t process, pid_t thread, struct wait *wait);
