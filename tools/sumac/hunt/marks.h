/* A hunt's directory, which has a snapshot, mark-N.snap, for each mark. */
#pragma once

#include "format/snapshot.h"

#include <glib.h>
#include <sys/types.h>

struct marks {
    char *directory;
    bool made_directory;
    GPtrArray *paths;             /* of the snapshots, oldest first */
    struct snapshot_process last; /* of the newest snapshot */
};

/* Makes the directory. If `directory` is NULL, makes the first sumac-hunt-N that does not exist. An
 * existing directory is accepted only if it is empty. */
bool marks_open(struct marks *marks, const char *directory, GError **error);

/* Saves a snapshot, and then flags the game with the label mark-N, for `report --from` and `--to`.
 * `flags` is a set of enum control_snapshot_flag. If the snapshot does not end a cycle of the same
 * run, or cannot be written, this fails and keeps nothing. The user can then mark again. */
bool marks_add(struct marks *marks, pid_t game, uint32_t flags, GError **error);

/* Removes the directory if marks_open made it and it is still empty. */
void marks_close(struct marks *marks);
