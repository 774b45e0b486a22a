/* Standing in for the game's signal actions, to learn of crashes and change nothing else.
 *
 * The game sets and reads its actions as if Sumac had none, and its handlers run on the stack and
 * with the mask that the kernel would have given them. A crash signal that goes to a handler is
 * only marked, in its own frame. It is a crash if the process later ends from under that frame.
 *
 * One lock guards changes of action, and is held only with every signal blocked. A signal on its
 * way to a handler of the game's does not take it. */
#pragma once

#include "os/process/registers.h"

#include <signal.h>

/* glibc's other name for sigaction, which no shim or other preload wraps. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *earlier);

struct crash {
    int signal;
    int code;          /* si_code, which is positive for a fault */
    uintptr_t address; /* that a fault was at */
    struct saved_registers registers;
};

/* Called with every signal blocked, for a crash signal whose default action is about to end the
 * process. If not `is_certain`, a handler has just returned from SIGABRT, which ends the process
 * only if abort raised the signal. */
typedef void crash_listener(const struct crash *crash, bool is_certain);

/* Neither installs a handler. Call the first at start-up. */
void signals_set_listener(crash_listener *listener);
bool signals_are_watched(void);

/* Stands in for the game's actions from now on. It does nothing in a copy of the process. */
void signals_watch(void);

/* `handler` runs inside the signal handler, with the address that was accessed and the instruction
 * that did it. It returns true to retry the access, or false to pass the signal on. This starts
 * the watch too. */
void signals_watch_protection(bool (*handler)(void *address, const char *instruction));

/* Whether signals are watched, and the caller is not a child of vfork or a helper process. */
bool signals_are_watched_here(void);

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

/* Whether the signal's action is to end the process. */
bool signals_would_kill(int number);

/* Says that this thread has just printed the reason for a signal that is to come. `address` is the
 * one that was accessed, or 0 for a signal that Sumac raises. */
void signals_note_explained(int number, uintptr_t address);
bool signals_was_explained(const struct crash *crash);

/* Go around a call of libc's that reads or changes an action, and put the game's own in place. */
struct action_change {
    int number;
    bool is_counted, is_locked;
    uint64_t mask;
};
struct action_change signals_begin_change(int number);
void signals_end_change(const struct action_change *change);

/* Call before the game installs a signal stack of its own. */
void signals_note_games_stack(void);

/* Sets the calling thread's mask, which has signal N in bit N - 1, and returns the earlier one. */
uint64_t signals_set_mask(uint64_t mask);

void signals_after_fork(void);

/* For a copy of the process, in which none of the game's handlers may run. */
void signals_reset(void);

/* Of a crash signal, such as "SIGSEGV". */
const char *signals_name(int number);
