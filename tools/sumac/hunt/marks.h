/* A hunt's directory, and the snapshot that it has for each mark. */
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

/* Makes the directory, or with NULL the first sumac-hunt-N that is free. One that has files in it
 * is refused. */
bool marks_open(struct marks *marks, const char *directory, GError **error);

/* Saves a snapshot, and then flags the game. `flags` is a set of enum control_snapshot_flag. It
 * keeps nothing and fails if the snapshot does not end a cycle of the same run. */
bool marks_add(struct marks *marks, pid_t game, uint32_t flags, GError **error);

/* Removes the directory if it was made here and is still empty. */
void marks_close(struct marks *marks);
