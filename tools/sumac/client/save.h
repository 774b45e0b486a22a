/* Saves a game's dump or snapshot to a file. The file is opened first, so a bad path fails
 * before the game is paused. Each function returns a summary for the user, which the caller frees,
 * or NULL and an error. */
#pragma once

#include "client/inspect.h"
#include "report/dump.h"

char *save_dump(struct game game, const struct dump_options *options, const char *path,
                GError **error);

/* `flags` is a set of enum control_snapshot_flag. The names and lines of the snapshot's addresses
 * are saved in the file too. */
char *save_snapshot(struct game game, uint32_t flags, const char *path, GError **error);
