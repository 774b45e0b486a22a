/* The part of a run that churn is counted over. */
#pragma once

#include "reader/snapshot.h"

struct window {
    enum snapshot_window_kind kind;
    double seconds, frames; /* in which tracking was on */
    double units;           /* the frames, or the seconds if there are none */
    double periods;         /* 0 if accounts' periods say nothing of this window */
};

/* The snapshot must have a profile. */
struct window window_of(const struct snapshot *snapshot, enum snapshot_window_kind kind);

/* The time since the last flag or the first frame. But a flag that the snapshot follows at once
 * ends the time of interest, so the window before it is chosen. The snapshot must have a profile.
 */
struct window window_choose(const struct snapshot *snapshot, bool whole_run);

/* Appends words such as "since the first frame". */
void window_add_name(GString *text, const struct snapshot *snapshot, struct window window);

static inline const struct snapshot_churn *churn_in(const struct snapshot_account *account,
                                                    enum snapshot_window_kind kind) {
    return kind == SNAPSHOT_WHOLE    ? &account->total
           : kind == SNAPSHOT_RECENT ? &account->recent
                                     : &account->earlier;
}
