/* Hidden stacks for Sumac's signal handler, which could not otherwise run once a thread's own stack
 * has overflowed. The game does not see them, and a signal stack of the game's takes their place. A
 * thread that was created before the watch began has none, so its overflow goes unexplained. There
 * is no lock: each stack belongs to one thread. */
#pragma once

#include "base/base.h"

#include <signal.h>

/* Gives the calling thread a hidden stack until it ends, unless it already has a signal stack. It
 * may allocate. */
void signal_stack_provide(void);

/* Whether this is the stack that the calling thread was given. */
bool signal_stack_is_provided(const stack_t *stack);

/* Call after the game's sigaltstack has succeeded, with its arguments. It hides the provided stack
 * in `earlier`, and installs it again if the game has removed its own. */
void signal_stack_follow_game(const stack_t *wanted, stack_t *earlier);
