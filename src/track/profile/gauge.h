/* The live bytes of all threads together, at this very moment, to within GAUGE_ERROR for each
 * thread. It decides only which moments are kept as the peak and as the tops of spikes. What was
 * live at those moments comes from the logs, exactly. There is no lock. */
#pragma once

#include "base/base.h"

/* A thread looks at the clock whenever it has allocated or freed GAUGE_STEP, and tells the gauge if
 * it then owes more than that. A larger step widens the peak's error. With a much smaller one,
 * threads would contend for the gauge. */
enum { GAUGE_STEP = 4 * KB, GAUGE_ERROR = 2 * GAUGE_STEP };

struct gauge_reading {
    int64_t bytes;
    int64_t own_bytes; /* without the graphics driver's */
};

/* `step_ends_ns` names the timeline's present step. */
struct gauge_reading gauge_add(struct gauge_reading change, uint64_t step_ends_ns);

/* Whether a moment with these bytes is to be the new peak. Only one thread is told so. */
bool gauge_claim_peak(int64_t bytes);

/* Ask before a fall. True if the gauge is well above all that is kept of this step. */
bool gauge_claim_spike(uint64_t step_ends_ns);
