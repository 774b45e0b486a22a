/* Frees objects that have left the table, at once or on a background thread. It is called from the
 * collector's thread. Its lock guards only the queue for the background thread and the backlog. */
#pragma once

#include "core/table.h"

/* If the background thread cannot start, the objects are freed at once. */
void free_objects(struct header **headers, size_t count, bool in_background);

/* Passes the objects that free_objects has batched to the background thread. */
void background_free_flush(void);

/* Returns how many objects the background thread has yet to free. Any thread may ask. */
size_t background_free_backlog(void);

/* Waits until the backlog is empty, and ends the thread. */
void background_free_stop(void);
