/* The game's signal actions, for which Sumac's handler stands in while signals are watched. The
 * game sets and reads its actions as if Sumac had none.
 *
 * One lock guards changes of action, and is held only with every signal blocked. Reading the game's
 * action does not take the lock. */
#pragma once

#include "os/signals/signal_frame.h"

#include <signal.h>

/* glibc's other name for sigaction, which no shim or other preload wraps. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *earlier);

/* An action in the kernel's form, which is the same on every port. Unlike libc, the kernel reads
 * back exactly what it was given. */
struct kernel_action {
    signal_handler *handler; /* NULL is SIG_DFL */
    unsigned long flags;
    void (*restorer)(void);
    uint32_t mask[2];
};

/* Whether this is one of the signals that report a crash, such as SIGSEGV. */
bool signals_is_crash(int number);

/* Whether this is one of the signals by which a user or the system ends a process, and which can be
 * caught: SIGTERM, SIGINT or SIGHUP. */
bool signals_is_ending(int number);

/* The name of a crash signal, such as "SIGSEGV". */
const char *signals_name(int number);

/* The signal's bit in a mask. */
static inline uint64_t signals_bit(int number) {
    return UINT64_C(1) << (number - 1);
}

/* Sets the calling thread's mask, which has signal N in bit N - 1, and returns the earlier one. */
uint64_t signals_set_mask(uint64_t mask);

/* Records that the caller is the game's process, as opposed to a later copy of it. */
void signals_note_process(void);

/* Puts `handler` in place of the game's actions from now on. Every call must pass the same handler.
 * It does nothing in a copy of the process. */
void signals_replace_actions(signal_handler *handler);

/* From now on, Sumac's handler also stands in for the default action of the ending signals. */
void signals_take_endings(void);

bool signals_are_watched(void);

/* Whether signals are watched, and the caller is not a child of vfork or a helper process. */
bool signals_are_watched_here(void);

/* The action that Sumac's handler stands in for. */
struct kernel_action signals_games_action(int number);

/* For SA_RESETHAND: returns the game's handler, and resets the game's action to the default. If two
 * threads get the signal at once, only one of them gets the handler. */
signal_handler *signals_take_handler(int number);

/* Whether the signal's action is to end the process. */
bool signals_would_kill(int number);

/* Call these around a libc function that reads or changes an action. Between them the kernel has
 * the game's own action, so the game reads back what it set. */
struct action_change {
    int number;
    bool is_counted, is_locked;
    uint64_t mask;
};
struct action_change signals_begin_change(int number);
void signals_end_change(const struct action_change *change);

/* Call before the game installs a signal stack of its own. */
void signals_note_games_stack(void);

/* Gives the kernel the default action, in place of Sumac's handler or the game's. */
void signals_set_default(int number);

/* For a copy of the process, in which none of the game's handlers may run. */
void signals_reset(void);

void signals_actions_after_fork(void);
