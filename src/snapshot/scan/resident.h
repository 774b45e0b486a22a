/* Splits the game's resident memory into parts that add up. A copy of the process has the game's
 * anonymous memory as it was at one moment, but has none of the game's pages of files resident. So
 * files are measured in the game, just before the copy is made. */
#pragma once

#include "snapshot/subject.h"

struct resident_files {
    struct array records; /* of snapshot_resident, whose names are offsets in `names` */
    struct array names;
    bool is_known;
};

void resident_measure_files(struct resident_files *files);
void resident_release_files(struct resident_files *files);

/* Call it in the copy. It writes nothing if /proc cannot be read. `missing_bytes` is how much of
 * the game's anonymous memory the copy lacks. */
void resident_write(struct subject *own, const struct resident_files *files, uint64_t missing_bytes,
                    struct writer *writer, struct tables *tables);
