/* A curve is how one account's live bytes have changed along the timeline. All curves share a fixed
 * pool of changes. When the pool runs short, the curves are thinned: a small change is put off, and
 * added to the curve's next large one. In between, the curve is then wrong by at most the
 * tolerance, which doubles as often as it must. The end of a curve is always exact. The ledger's
 * lock guards the curves. */
#pragma once

#include "track/profile/timeline.h"

/* A curve is a list of changes, and is passed as its newest one. An empty curve is all zeros. */
struct change {
    uint64_t time_ns;
    int64_t bytes;
    uint32_t error; /* the most by which the curve is off between the older change and this one */
    uint32_t older; /* the index in the pool of the next older change, or 0 */
};

bool curves_start(void);
uint64_t curves_tolerance(void);

/* How many more changes can be added. */
uint32_t curves_room(void);

/* curves_room must be above 0. */
void curve_add(struct change *curve, struct stretch place, int64_t bytes);

/* Combines as many of the curve's changes as the tolerance allows. Returns how many changes it
 * examined. */
uint32_t curve_thin(struct change *curve);

/* Call it whenever every curve has been thinned once more. It may raise the tolerance. */
void curves_end_round(void);

/* Frees the curve's older changes. Returns an upper bound on the curve's highest value. */
uint64_t curve_release(struct change *curve);

/* The next older change, or NULL. */
const struct change *change_before(const struct change *change);
uint64_t curve_error(const struct change *curve);
