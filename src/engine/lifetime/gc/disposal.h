/* Frees objects that have left the table, at once or on a background thread. It is called from the
 * collector's thread. Its lock guards only the list that is handed over. */
#pragma once

#include "table.h"

/* If the thread cannot start, they are freed at once. */
void dispose(struct header **headers, size_t count, bool in_background);

/* Hands the thread all that is meant for it. */
void disposal_flush(void);

/* How many the thread has yet to free. Any thread may ask. */
size_t disposal_backlog(void);

/* Waits until it has freed them, and ends it. */
void disposal_stop(void);
