/* Stacks for Sumac's signal handler, which could not otherwise run once a thread's own stack has
 * overflowed. The game does not see them, and a stack of its own takes their place. There is no
 * lock: each belongs to one thread. */
#pragma once

#include "base/base.h"

#include <signal.h>

/* Gives the calling thread one until it ends, unless it has one of the game's. It may allocate. */
void signal_stack_provide(void);

/* Whether this is the stack that the calling thread was given. */
bool signal_stack_is_provided(const stack_t *stack);

/* Call after the game's sigaltstack has succeeded, with its arguments. It hides the provided stack
 * in `earlier`, and installs it again if the game has removed its own. */
void signal_stack_follow_game(const stack_t *wanted, stack_t *earlier);
