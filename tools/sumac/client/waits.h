/* Tells whether a thread can be stopped without the game's noticing.
 *
 * A stop wakes a thread from its system call. Linux resumes some calls where they were. Others
 * fail, return a part of their work, or can only start again with their whole timeout. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { WAIT_ARGUMENTS = 6 };

/* True if the thread waits in a call that is not known to resume. `arguments` then has the call's
 * arguments, which are the only registers that Linux shows without a stop. */
bool stop_would_disturb(pid_t process, pid_t thread, uint64_t arguments[WAIT_ARGUMENTS]);
