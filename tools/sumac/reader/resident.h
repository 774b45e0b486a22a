/* The parts of a snapshot's resident memory. */
#pragma once

#include "reader/snapshot.h"

struct resident {
    double parts[SNAPSHOT_PARTS];
    double total; /* 0 if the snapshot has no parts */
};
struct resident resident_of(const struct snapshot *snapshot);

/* These return a part's name, such as "live blocks", and a phrase that explains it. */
const char *resident_part_name(enum snapshot_part part);
const char *resident_part_meaning(enum snapshot_part part);

/* The mapping's name, or "anonymous". */
const char *resident_name(const struct snapshot *snapshot, const struct snapshot_resident *record);
