/* What each thread remembers of its crash signals. A crash signal that goes to a handler of the
 * game's is only marked, in its own signal frame. When the process ends, Sumac unwinds the stack,
 * and takes it for a crash if it finds a marked frame. So a handler that has returned, jumped out
 * or thrown is not blamed for a later exit.
 *
 * A crash goes unexplained if the handler has no unwind information, ends the process by a raw
 * system call, or has another thread end it. The same goes for a signal that is blocked or ignored,
 * and for a handler that was set without the shim and so replaced Sumac's.
 *
 * There is no lock: the marks and the records belong to one thread. */
#pragma once

#include "os/process/registers.h"

#include <signal.h>

struct crash {
    int signal;
    int code;          /* si_code, which is positive for a fault */
    uintptr_t address; /* the address that a fault accessed; otherwise 0 */
    struct saved_registers registers;
};

struct crash signals_crash_of(const siginfo_t *info, const ucontext_t *context);

/* Whether the two addresses are close enough to be the siginfo and the context of one frame. */
bool signals_share_frame(const void *info, const void *context);

/* Records the code that handlers return to, by which signals_examine_frame knows a signal frame. */
void signals_note_restorer(uintptr_t address);

/* Call before a crash signal goes to the game's handler. */
void signals_mark_frame(siginfo_t *info, ucontext_t *context);

/* False if this thread cannot be inside the game's handler for a crash signal. It is cheap. */
bool signals_may_be_in_handler(void);

/* Says what a frame of this thread's stack is, given its pc and sp from an unwinder. For
 * FRAME_OF_CRASH it fills in `crash`. */
enum frame_kind { FRAME_OF_CODE, FRAME_OF_CRASH, FRAME_OF_OTHER_SIGNAL };
enum frame_kind signals_examine_frame(uintptr_t pc, uintptr_t sp, struct crash *crash);

/* The last crash signal that this thread passed to a handler of the game's, or NULL. */
const struct crash *signals_last_handled(void);

/* Whether the address is in libc's abort. */
bool signals_is_in_abort(uintptr_t pc);

/* Says that this thread has just printed the reason for a signal that is to come. `address` is the
 * one that was accessed, or 0 for a signal that Sumac raises. */
void signals_note_explained(int number, uintptr_t address);
bool signals_was_explained(const struct crash *crash);

void signals_marks_after_fork(void);
