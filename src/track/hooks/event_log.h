/* The option event_log: a line for every allocation and free, buffered under the lock of a backlog.
 * The file is open only while the buffer is written out, since the game may close any descriptor.
 */
#pragma once

#include "track/core/block.h"

/* These two functions return whether the log is on. The log ends when a write fails. */
bool event_log_start(void);
bool event_log_add(const struct block *block, uint32_t site, bool allocated);

/* Writes out the buffer, and from then on each line as it comes. */
void event_log_at_exit(void);

/* Call it in the child of a fork. */
void event_log_after_fork(void);
