/* How one account's live bytes have changed along the timeline. All curves share a fixed number of
 * changes. When those run short, small changes are put off until the curve's next large one. That
 * makes the curve wrong in between by at most a tolerance, which doubles as often as it must. The
 * end of a curve is always exact. The ledger's lock guards the curves. */
#pragma once

#include "track/profile/timeline.h"

/* A curve is its newest change, and starts as zeros. */
struct change {
    uint64_t time_ns;
    int64_t bytes;
    uint32_t error; /* the most by which the curve is off between the older change and this one */
    uint32_t older; /* in the pool, or 0 */
};

bool curves_start(void);
uint64_t curves_tolerance(void);

/* How many more changes can be added. */
uint32_t curves_room(void);

/* There must be room. */
void curve_add(struct change *curve, struct stretch place, int64_t bytes);

/* Makes what room the tolerance allows. Returns how many changes it has looked at. */
uint32_t curve_thin(struct change *curve);

/* Call it whenever every curve has been thinned once more. It may raise the tolerance. */
void curves_end_round(void);

/* Frees its older changes. Returns the most that the curve can ever have been. */
uint64_t curve_release(struct change *curve);

/* The next older change, or NULL. */
const struct change *change_before(const struct change *change);
uint64_t curve_error(const struct change *curve);
