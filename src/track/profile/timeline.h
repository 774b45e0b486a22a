/* The session as a bounded number of points, each with the largest changes that led to it. When
 * they run out, the time between points doubles and neighbours are merged. The ledger's lock guards
 * it. */
#pragma once

#include "base/base.h"
#include "format/profile.h"

bool timeline_start(const struct snapshot_point *first);
uint64_t timeline_last_time(void);

/* There is room for about one point in each step. */
uint64_t timeline_steps_between(uint64_t earlier_ns, uint64_t later_ns);

/* Takes the changes from the accounts. */
void timeline_add(const struct snapshot_point *point);

/* These visit in order of time. A change's site and tag are the process's own numbers. */
void timeline_each_point(void (*visit)(const struct snapshot_point *point, void *context),
                         void *context);
void timeline_each_change(void (*visit)(struct snapshot_change *change, void *context),
                          void *context);
