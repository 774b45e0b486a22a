/* The part of a run that churn is counted over. */
#pragma once

#include "reader/snapshot.h"
#include "report/views.h"

struct window {
    enum snapshot_window_kind kind;
    double seconds, frames; /* in which tracking was on */
    double units;           /* the frames, or the seconds if there are none */
    double periods;         /* 0 if accounts' periods say nothing of this window */
};

/* The time since the last flag or the first frame. But a flag that the snapshot follows at once
 * ends the time of interest, so the window before it is chosen. The snapshot must have a profile.
 */
struct window window_choose(const struct snapshot *snapshot, bool whole_run);

static inline const struct snapshot_churn *churn_in(const struct snapshot_account *account,
                                                    enum snapshot_window_kind kind) {
    return kind == SNAPSHOT_WHOLE    ? &account->total
           : kind == SNAPSHOT_RECENT ? &account->recent
                                     : &account->earlier;
}

/* The churn of a part of the run that is chosen afterwards: between two flags, or between the first
 * and last of several snapshots. */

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
