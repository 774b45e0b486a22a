/* What a comparison measures in one run: in all, and for each site. */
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
    /* The rest only tell whether a leak in the heap has gone. */
    LOST, /* bytes */
    LOST_BLOCKS,
    LIVE_BLOCKS,
    MADE, /* blocks, in the whole run */
    MEASURES
};

/* Whose memory it is. A driver's and a system library's is what they keep for themselves. */
enum party { PARTY_GAME, PARTY_DRIVER, PARTY_LIBRARY, PARTY_FILTERED_OUT, PARTIES };

struct amounts {
    double of[MEASURES];
    double heaviest_sample; /* in blocks */
};

struct measures {
    const struct snapshot *snapshot;
    double frames; /* CALLS and ALLOCATED are for each of so many; 1 if they are the whole run's */
    struct amounts totals[PARTIES];
    struct amounts unplaced; /* had no room in the profile, so any site may lack this much */
    struct amounts *sites;   /* the game's, by site_slot; for g_free */
};

/* Only the blocks and mappings that are live are measured without `with_profile`. */
struct measures measures_take(const struct analysis *analysis, const struct sites *sites,
                              bool with_profile, bool by_frames);

/* How far sampling may have moved an amount of this run. */
double measures_error(const struct measures *measures, const struct amounts *amounts,
                      enum measure measure, double sureness);

void amounts_add(struct amounts *sum, const struct amounts *more);

/* The game's totals in two runs, and how much they can have grown. */

struct change {
    double amounts[SIDES];
    double error; /* of their difference */
};

struct change change_of_total(const struct measures runs[SIDES], enum measure measure);

/* Whether tracking began late, or was off for a while. */
bool was_tracked_in_part(const struct snapshot *snapshot);

/* What a gate may conclude. `doubt`, unless it is NULL, says why nothing can be. */
struct growth growth_of(const struct measures runs[SIDES], enum measure measure, const char *name,
                        const char *doubt);
