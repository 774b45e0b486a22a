/* What a comparison measures in each run, in total and for each site, and how much a total can have
 * grown between the runs. */
#pragma once

#include "report/views.h"

enum side { OLD, NEW, SIDES };

enum measure {
    LIVE,
    PEAK,
    CALLS,
    ALLOCATED,
    GPU,
    GPU_PEAK,
    MAPPED,
    /* The remaining measures serve only to tell whether a leak in the heap has gone. */
    LOST, /* bytes */
    LOST_BLOCKS,
    LIVE_BLOCKS,
    MADE, /* blocks, in the whole run */
    MEASURES
};

/* Whose memory it is. PARTY_DRIVER and PARTY_LIBRARY have what drivers and system libraries keep
 * for themselves. */
enum party { PARTY_GAME, PARTY_DRIVER, PARTY_LIBRARY, PARTY_FILTERED_OUT, PARTIES };

struct amounts {
    double of[MEASURES];
    double heaviest_sample; /* in blocks */
};

struct measures {
    const struct snapshot *snapshot;
    double frames; /* CALLS and ALLOCATED were divided by this; 1 if they are for the whole run */
    struct amounts totals[PARTIES];
    struct amounts unplaced; /* what the profile had no room for; any site may lack this much */
    struct amounts *sites;   /* the game's amounts, by site_slot; the caller frees the array */
};

/* Without `with_profile`, only the live blocks and mappings are measured. */
struct measures measures_take(const struct analysis *analysis, const struct sites *sites,
                              bool with_profile, bool by_frames);

/* The margin of error that sampling gives to one of this run's amounts. */
double measures_error(const struct measures *measures, const struct amounts *amounts,
                      enum measure measure, double sureness);

void amounts_add(struct amounts *sum, const struct amounts *more);

struct change {
    double amounts[SIDES];
    double error; /* of their difference */
};

struct change change_of_total(const struct measures runs[SIDES], enum measure measure);

/* Whether tracking began late, or was off for a while. */
bool was_tracked_in_part(const struct snapshot *snapshot);

/* The bounds of a total's growth, for the gate. They widen for sampling, for gaps in tracking, and
 * for memory that a driver or a library may hold for the game. If `doubt` is not NULL, the bounds
 * are infinite, with that as the reason. */
struct growth growth_of(const struct measures runs[SIDES], enum measure measure, const char *name,
                        const char *doubt);
