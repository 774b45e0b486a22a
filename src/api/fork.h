/* Keeping the heap consistent across fork: every lock is taken before it, and released after. */
#pragma once

#include <stdbool.h>

void fork_prepare(bool tracking);
void fork_resume(bool tracking, bool in_child);
