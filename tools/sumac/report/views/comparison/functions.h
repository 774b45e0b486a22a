/* Matches the functions that allocate in two runs, which may be of different builds. Lines move and
 * offsets change between builds, so sites are matched by their function and the base name of its
 * file. */
#pragma once

#include "report/views/comparison/measures.h"

/* Adds a warning for each module whose missing names keep its sites from being matched. */
void matching_warn(const struct sites *const sites[SIDES], GPtrArray *warnings);

/* Adds advice on each module of `side` that lacks debug files, unless the other run has the same
 * build of it. */
void matching_advise(const struct sites *const sites[SIDES], enum side side, GPtrArray *notes);

/* How a function's live bytes changed through the snapshots of one run. */
struct course {
    double first, second, last; /* its live bytes in those three snapshots */
    double first_made;          /* its MADE in the first snapshot */
    guint rises;                /* how often it grew from one snapshot to the next */
};

struct function {
    bool is_unnamed;               /* it stands for all the unnamed code of a module */
    struct amounts amounts[SIDES]; /* in each run's last snapshot */
    GArray *lines[SIDES];          /* of struct line_of_run, which is private to functions.c */
    struct course courses[SIDES];
};

struct comparison {
    const struct sites *sites[SIDES]; /* each run's last snapshot */
    guint counts[SIDES];              /* how many snapshots each run has */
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

/* These choose which of a function's lines a row shows. Lines move between builds, so they cannot
 * be matched directly. function_changed_line takes the line of `side` whose amount is least like
 * that of any line of the other side. function_grown_line takes the line whose live bytes grew most
 * in that run. The function must have some of the measure on that side. */
struct source function_changed_line(const struct function *function, enum side side,
                                    enum measure measure);
struct source function_grown_line(const struct function *function, enum side side);

/* The function's line that has lost the most bytes on that side. */
struct source function_losing_line(const struct function *function, enum side side);
