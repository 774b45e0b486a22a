/* The snapshots that snapshot_every and snapshot_at_rss ask for. The control thread takes them, and
 * only it touches their state once it runs, so there is no lock. */
#pragma once

#include "config/change.h"

/* Call it in each new process, before the thread starts. Returns whether this process is to take
 * snapshots. If it cannot, it says why. */
bool series_start(void);

/* For a fork that is to take none. */
void series_stop(void);

/* Makes the directory if it is missing. False, with the reason in `why`, if it is of no use. */
bool series_prepare_directory(const char *directory, struct text *why);

/* Call it once the options have changed. */
void series_follow(const struct options_change *change);

/* Takes a snapshot if one is due. Returns how long the next call can wait, up to `most_ms`. */
int series_step(int most_ms);
