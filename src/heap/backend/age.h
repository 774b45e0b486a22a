/* How long free memory has been free. Time is counted in ticks of a quarter of purge_delay, and
 * each free granule is stamped with the tick in which it was freed. So merging and splitting spans
 * changes no age. Whoever holds a span stamps it; in a tree, the arena's lock guards the stamps. */
#pragma once

#include "heap/backend/span.h"

enum { TICKS_PER_DELAY = 4 };

/* The stamp of memory that the kernel would not take back, or that is reserved. It never ages. */
enum { STAMP_KEPT = UINT8_MAX };

uint64_t age_tick_ms(void);

uint8_t age_stamp_now(void);
void age_set(struct region region, uint8_t stamp);

/* How many ticks old free memory must be before it is purged. That is at least purge_delay, and
 * nearly twice as long while purged memory keeps being wanted again. */
unsigned age_wait_ticks(void);

/* The evidence for that: memory was purged for its age, and new memory was taken. */
void age_note_purge(size_t bytes);
void age_note_growth(size_t bytes);

/* The last run of granules in a region that are at least this old, up to `longest` bytes and not
 * across a multiple of that. Sets *saw_young if it passes over any that will be later. */
struct region age_find_old(struct region region, unsigned ticks, size_t longest, bool *saw_young);
