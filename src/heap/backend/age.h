/* How long free memory has been free. Time is counted in ticks of a quarter of purge_delay. Each
 * PAGE_UNIT of addresses is stamped with the last tick in which a part of it was freed, so merging
 * and splitting spans changes no age. The lock of the page's arena guards the stamps. */
#pragma once

#include "heap/backend/span.h"

enum { TICKS_PER_DELAY = 4 };

/* The stamp of memory that the kernel would not take back. It never ages. */
enum { STAMP_KEPT = UINT8_MAX };

uint64_t age_tick_ms(void);

uint8_t age_stamp_now(void);
void age_set(struct region region, uint8_t stamp);

/* Finds the last run in `region` that may be purged. The run is at most `longest` bytes, and does
 * not cross a multiple of `longest`. With `by_age`, the run must have been free for purge_delay,
 * and *saw_young is set if the search met younger memory. */
struct region age_find_old(struct region region, bool by_age, size_t longest, bool *saw_young);
