/* Splits the game's resident memory into parts that add up. A copy of the process has the game's
 * anonymous memory as it was at one moment, but not its pages of files. So those are measured in
 * the game, just before. */
#pragma once

#include "snapshot/subject.h"

struct resident_files {
    struct array records; /* of snapshot_resident, whose names are offsets in `names` */
    struct array names;
    bool is_known;
};

void resident_measure_files(struct resident_files *files);
void resident_release_files(struct resident_files *files);

/* In the copy. It writes nothing if /proc cannot be read.
 * `missing_bytes` are anonymous memory of the game's that the copy lacks. */
void resident_write(struct subject *own, const struct resident_files *files, uint64_t missing_bytes,
                    struct writer *writer, struct tables *tables);
