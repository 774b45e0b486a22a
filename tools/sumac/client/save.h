/* Saves a running game's dump or snapshot to a file. The file is opened first, so a bad path fails
 * before the game is paused. Each function returns a summary for the user, which the caller frees,
 * or NULL and an error. */
#pragma once

#include "report/dump.h"

#include <sys/types.h>

char *save_dump(pid_t pid, const struct dump_options *options, const char *path, GError **error);

/* `flags` is a set of enum control_snapshot_flag. */
char *save_snapshot(pid_t pid, uint32_t flags, const char *path, GError **error);
