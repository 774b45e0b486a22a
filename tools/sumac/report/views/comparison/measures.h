/* What a comparison measures in one run: in all, and for each site. */
#pragma once

#include "report/views.h"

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
