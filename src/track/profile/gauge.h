/* The gauge is one shared count of all threads' live bytes. It is up to date to within GAUGE_ERROR
 * for each thread. It only chooses the moments that are kept as the peak and as the tops of spikes.
 * What was live at those moments comes from the logs, exactly. There is no lock. */
#pragma once

#include "base/base.h"

/* A thread looks at the clock whenever it has allocated or freed GAUGE_STEP bytes. It then updates
 * the gauge, if its unreported net change is more than GAUGE_STEP. A larger step widens the peak's
 * error. With a much smaller one, threads would contend for the gauge. */
enum { GAUGE_STEP = 4 * KB, GAUGE_ERROR = 2 * GAUGE_STEP };

struct gauge_reading {
    int64_t bytes;
    int64_t own_bytes; /* without the graphics driver's */
};

static inline void gauge_raise(struct gauge_reading *highest, struct gauge_reading reading) {
    if (reading.bytes > highest->bytes) highest->bytes = reading.bytes;
    if (reading.own_bytes > highest->own_bytes) highest->own_bytes = reading.own_bytes;
}

int64_t gauge_bytes(void);

/* Adds to the gauge, and returns the new reading. `step_ends_ns` is when the timeline's present
 * step ends. */
struct gauge_reading gauge_add(struct gauge_reading change, uint64_t step_ends_ns);

/* Whether a moment with these bytes is to be the new peak. Only one thread is told so. */
bool gauge_claim_peak(int64_t bytes);

/* Call it before subtracting from the gauge. True if the gauge is well above every point kept for
 * this step, so that this moment is the top of a spike. */
bool gauge_claim_spike(uint64_t step_ends_ns);
