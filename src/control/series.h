/* The snapshots that snapshot_every and snapshot_at_rss ask for. The control thread takes them, and
 * only it touches their state once it runs, so there is no lock. */
#pragma once

#include "config/change.h"

/* Call this in each new process, before the control thread starts. Returns whether this process is
 * to take snapshots. If they were asked for and it cannot take them, it prints the reason. */
bool series_start(void);

/* For a forked child that is to take no snapshots. */
void series_stop(void);

/* Makes the directory if it is missing. Returns false, with the reason in `why`, if files cannot be
 * made there. */
bool series_prepare_directory(const char *directory, struct text *why);

/* Call this after `change` has been applied to the options. */
void series_follow(const struct options_change *change);

/* Takes a snapshot if one is due. Returns how long the next call can wait, up to `most_ms`. */
int series_step(int most_ms);
