#include "reader/resident.h"

#include <math.h>

/* The most memory that taking a snapshot is assumed to touch. If this were much larger, memory that
 * no part accounts for would pass for Sumac's own. */
enum { MOST_TOUCHED = 4 << 20 };

static const struct {
    const char *name, *meaning;
} parts[SNAPSHOT_PARTS] = {
    [SNAPSHOT_PART_LIVE] = {"live blocks", "as requested, where the game has touched them"},
    [SNAPSHOT_PART_UNTRACKED] = {"untracked blocks", "older than the tracking, or not sampled"},
    [SNAPSHOT_PART_ROUNDING] = {"rounding", "of tracked blocks, with their headers"},
    [SNAPSHOT_PART_FREE] = {"free but resident", "in part-used slabs, or not purged yet"},
    [SNAPSHOT_PART_CACHES] = {"caches", "threads' free blocks, and the quarantine"},
    [SNAPSHOT_PART_SUMAC] = {"Sumac's own", "call stacks, the profile and the heap's tables"},
    [SNAPSHOT_PART_STACKS] = {"stacks", "of threads"},
    [SNAPSHOT_PART_FILES] = {"files", "code, globals and mapped data"},
    [SNAPSHOT_PART_MAPPINGS] = {"other mappings",
                                "memory that bypasses malloc, as a script heap's or a driver's"},
};

/* A part that only a later release knows is counted under "other mappings". */
static enum snapshot_part resident_part(const struct snapshot_resident *record) {
    return record->part < SNAPSHOT_PARTS ? record->part : SNAPSHOT_PART_MAPPINGS;
}

struct resident resident_of(const struct snapshot *snapshot) {
    struct resident resident = {0};
    EACH(record, snapshot->resident) {
        resident.parts[resident_part(record)] += (double)record->bytes;
        resident.total += (double)record->bytes;
    }
    /* RSS is measured before the game is paused, and its parts afterwards. Taking the snapshot
     * touches some pages in between. That small difference is taken out of Sumac's own part, so
     * that a report has only one figure for RSS. */
    double surplus = resident.total - (double)snapshot->process->resident_bytes;
    if (fabs(surplus) <= MOST_TOUCHED && surplus <= resident.parts[SNAPSHOT_PART_SUMAC] &&
        snapshot->resident.count && snapshot->process->resident_bytes) {
        resident.parts[SNAPSHOT_PART_SUMAC] -= surplus;
        resident.total -= surplus;
    }
    return resident;
}

const char *resident_part_name(enum snapshot_part part) {
    return parts[part].name;
}

const char *resident_part_meaning(enum snapshot_part part) {
    return parts[part].meaning;
}

const char *resident_name(const struct snapshot *snapshot, const struct snapshot_resident *record) {
    const char *name = snapshot_text(snapshot, record->name);
    return *name ? name : "anonymous";
}
