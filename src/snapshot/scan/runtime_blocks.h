/* The blocks that the C and C++ runtimes keep for themselves until exit, such as stdio's buffers,
 * locales and the pool for exceptions. Their sites do not tell them from a leaked strdup, so a
 * block counts only if a runtime made it and also still points to it. */
#pragma once

#include "snapshot/scan/pointers.h"

/* Gives such blocks the state SNAPSHOT_RUNTIME. The subject is this process. False if memory ran
 * out. */
bool mark_runtime_blocks(struct inspection *inspection);
