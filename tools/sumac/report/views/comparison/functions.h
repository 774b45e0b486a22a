/* The functions that allocate in two runs, matched with each other. */
#pragma once

#include "report/views/comparison/measures.h"

/* Matches the sites of two runs, perhaps of different builds. Lines move and offsets change, so
 * sites are matched by their function and the name of its file. */

/* Adds advice on each build whose names are missing, while the other has them. */
void matching_warn(const struct sites *const sites[SIDES], GPtrArray *warnings);

/* Adds advice on the modules of one side that have no names, and are not in the other. */
void matching_advise(const struct sites *const sites[SIDES], enum side side, GPtrArray *notes);

/* How a function's live bytes went through all the snapshots of one run. */
struct course {
    double first, second, last; /* bytes, in those snapshots */
    double first_made;          /* MADE, in the first */
    guint rises;                /* from one snapshot to the next */
};

struct function {
    bool is_unnamed;               /* it stands for a whole module */
    struct amounts amounts[SIDES]; /* in each run's last snapshot */
    GArray *lines[SIDES];          /* functions.c has their type */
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

void function_free(void *function);

/* Which of a function's lines a row shows. Lines move between builds, so the first takes the line
 * of that side whose amount is least like any of the other side's. The second takes the one whose
 * live bytes grew most in that run. The function must have some of the measure on that side. */
struct source function_changed_line(const struct function *function, enum side side,
                                    enum measure measure);
struct source function_grown_line(const struct function *function, enum side side);

/* The line of that side that has lost most. */
struct source function_losing_line(const struct function *function, enum side side);
