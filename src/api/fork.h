/* Keeping the heap consistent across fork: every lock is taken before it, and released after. */
#pragma once

#include <stdbool.h>

void fork_prepare(void);
void fork_resume(bool in_child);

/* Put these around a call of libc's, such as popen, that allocates under a lock which fork takes
 * after the heap's locks. Call fork_allow only if fork_hold_off returned true. */
bool fork_hold_off(void);
void fork_allow(void);
