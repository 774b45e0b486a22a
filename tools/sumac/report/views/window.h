/* Chooses the part of a run that churn is counted over. A window is a part for which the profile
 * keeps totals. A stretch is a window, or a part that is chosen afterwards. */
#pragma once

#include "reader/snapshot.h"
#include "report/views.h"

struct window {
    enum snapshot_window_kind kind;
    double seconds, frames; /* only while tracking was on */
    double units;           /* the frames, or the seconds if there are none */
    /* How many frames or seconds the accounts' `periods` are out of; 0 if they do not apply to this
     * window. */
    double periods;
};

/* Normally chooses the time since the last flag or the first frame, whichever is later. But if the
 * snapshot follows that flag at once, the flag marks the end of the time of interest, and the
 * window before it is chosen. The snapshot must have a profile. */
struct window window_choose(const struct snapshot *snapshot, bool whole_run);

static inline const struct snapshot_churn *churn_in(const struct snapshot_account *account,
                                                    enum snapshot_window_kind kind) {
    return kind == SNAPSHOT_WHOLE    ? &account->total
           : kind == SNAPSHOT_RECENT ? &account->recent
                                     : &account->earlier;
}

/* The churn of a part of the run: a window, the time between two flags, or the time between the
 * first and last of several snapshots. */
typedef struct stretch {
    struct window window;
    char *name; /* such as "from flag 1 to flag 2" */
    /* An array of snapshot_account, with the last snapshot's sites. Each account has the stretch's
     * churn under `window.kind`. Its `live_blocks` counts the blocks that were made before the
     * stretch, and may be counted as dying in it. NULL if the snapshot's own accounts have the
     * stretch's churn. */
    GArray *accounts;
    /* The churn of the merged accounts (see is_merged_site); any line may lack this much. */
    struct snapshot_churn merged;
    bool lacks_merged; /* the totals may lack `merged` too */
} Stretch;

/* Chooses by the flags in the analysis's filter if it has any, or else by its snapshots if there
 * are several, or else by window_choose. Fails if the profile no longer has the churn between those
 * flags. The last snapshot must have a profile. */
bool stretch_choose(struct stretch *stretch, const struct analysis *analysis, bool whole_run,
                    GError **error);
void stretch_clear(struct stretch *stretch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stretch, stretch_clear)
