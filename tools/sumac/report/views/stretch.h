/* The churn of a part of the run that is chosen afterwards: between two flags, or between the first
 * and last of several snapshots. */
#pragma once

#include "report/views.h"
#include "report/views/window.h"

typedef struct stretch {
    struct window window;
    char *name; /* such as "from flag 1 to flag 2" */
    /* Of snapshot_account, for the last snapshot's sites. The churn of the window's kind is the
     * stretch's. NULL if the snapshot's own accounts have it. */
    GArray *accounts;
    /* With `accounts`, their live_blocks are those that were made before the stretch, and may count
     * as dying in it. */
    struct snapshot_churn merged; /* of accounts that had no room: any line may lack this much */
    bool lacks_merged;            /* so may the totals */
} Stretch;

/* Follows the analysis's flags if it has any, or else its snapshots, or else window_choose. Fails
 * if the profile has not kept the flags apart. The last snapshot must have a profile. */
bool stretch_choose(struct stretch *stretch, const struct analysis *analysis, bool whole_run,
                    GError **error);
void stretch_clear(struct stretch *stretch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stretch, stretch_clear)
