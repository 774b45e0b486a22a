/* Keeping the heap consistent across fork: every lock is taken before it, and released after. */
#pragma once

#include <stdbool.h>

void fork_prepare(void);
void fork_resume(bool in_child);

/* Around a call of libc's that allocates under a lock which fork takes after the heap's. The first
 * returns whether the second is needed. */
bool fork_hold_off(void);
void fork_allow(void);
