/* Tells which snapshots belong to one run, orders them, and chooses among the snapshots in a
 * directory. */
#pragma once

#include "format/snapshot.h"

#include <glib.h>

/* Whether the path names a regular file that starts with a snapshot's magic number. */
bool path_is_snapshot(const char *path);

bool snapshot_is_of_run(const struct snapshot_process *one, const struct snapshot_process *other);

/* For sorting the snapshots of one run, oldest first. */
int snapshot_compare_ages(const struct snapshot_process *a, const struct snapshot_process *b);

/* Appends `operand` to `paths` if it is a file. If it is a directory, appends the snapshots of one
 * run in it, oldest first, and says on standard error which snapshots it left out. Fails if the
 * directory has none. */
bool snapshot_paths_add(GPtrArray *paths, const char *operand, GError **error);
