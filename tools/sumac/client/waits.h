/* Tells whether a thread can be stopped without the game's noticing.
 *
 * A stop wakes a thread from its system call. Linux resumes some calls where they were. Others
 * fail, return a part of their work, or can only start again with their whole timeout. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

enum { WAIT_ARGUMENTS = 6 };

/* The only registers that Linux shows without a stop. */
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
