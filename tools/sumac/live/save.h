/* Saving a running game's unflagged blocks, or all of them. The file is opened first, so a bad path
 * costs the game nothing. Each call returns a sentence for the user, or NULL with an error. */
#pragma once

#include "report/report.h"

#include <sys/types.h>

char *save_dump(pid_t pid, const struct dump_options *options, const char *path, GError **error);

/* `flags` is of enum control_snapshot_flag. */
char *save_snapshot(pid_t pid, uint32_t flags, const char *path, GError **error);
