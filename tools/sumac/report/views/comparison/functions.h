/* The functions that allocate in two runs, matched with each other. */
#pragma once

#include "report/views/comparison/matching.h"
#include "report/views/comparison/measures.h"

/* The heaviest of a function's sites, by some measure. `source.sites` is NULL if it has none. */
struct heaviest {
    struct source source;
    double weight;
};

/* How a function's live bytes went through all the snapshots of one run. */
struct course {
    double first, second, last; /* bytes, in those snapshots */
    double first_made;          /* MADE, in the first */
    guint rises;                /* from one snapshot to the next */
};

struct function {
    bool is_unnamed; /* it stands for a whole module */
    /* These are of each run's last snapshot. */
    struct amounts amounts[SIDES];
    struct heaviest in_all[SIDES], in_lost[SIDES];
    struct course courses[SIDES];
};

struct comparison {
    const struct sites *sites[SIDES]; /* each run's last snapshot */
    guint counts[SIDES];              /* of each run's snapshots */
    struct measures runs[SIDES];
    GPtrArray *functions;
    bool has_profiles, has_unnamed;
    const char *doubt; /* why no total can be trusted, or NULL */
};

/* Fills in `runs`, `functions` and `has_unnamed`. The analysis has the old run's snapshots and then
 * the new run's, oldest first. */
void functions_measure(struct comparison *comparison, const struct analysis *analysis,
                       bool by_frames);

/* The site of that side, or else of the other. */
static inline struct source heaviest_source(const struct heaviest both[SIDES], enum side side) {
    return both[both[side].source.sites ? side : !side].source;
}
