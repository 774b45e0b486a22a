#include "track/profile/gauge.h"

#include <stdatomic.h>

/* Each peak and spike makes every busy thread hand in its log, so small rises are passed over. A
 * new peak must exceed the last by min(1/256, 64 KB), which adds to the peak's error. A spike must
 * rise by max(1%, 128 KB). */
enum { PEAK_SHARE = 256, PEAK_RISE = 64 * KB, SPIKE_SHARE = 100, SPIKE_RISE = 128 * KB };

/* Relaxed: they publish nothing. */
static struct {
    _Alignas(CACHE_LINE) _Atomic int64_t bytes;
    _Atomic int64_t own_bytes;
    _Atomic int64_t peak_above, spike_above;
    _Atomic uint64_t step_ends_ns; /* of the step that spike_above is for */
} gauge;

static void look_for_spike_above(int64_t bytes) {
    int64_t rise = bytes / SPIKE_SHARE;
    STORE_RELAXED(gauge.spike_above, bytes + (rise > SPIKE_RISE ? rise : SPIKE_RISE));
}

int64_t gauge_bytes(void) {
    return LOAD_RELAXED(gauge.bytes);
}

struct gauge_reading gauge_add(struct gauge_reading change, uint64_t step_ends_ns) {
    int64_t before = ADD_RELAXED(gauge.bytes, change.bytes), bytes = before + change.bytes;
    if (step_ends_ns > LOAD_RELAXED(gauge.step_ends_ns)) {
        STORE_RELAXED(gauge.step_ends_ns, step_ends_ns);
        look_for_spike_above(before);
    }
    return (struct gauge_reading){bytes, ADD_RELAXED(gauge.own_bytes, change.own_bytes) +
                                             change.own_bytes};
}

bool gauge_claim_peak(int64_t bytes) {
    int64_t above = LOAD_RELAXED(gauge.peak_above), rise = bytes / PEAK_SHARE;
    while (bytes > above)
        if (atomic_compare_exchange_weak(&gauge.peak_above, &above,
                                         bytes + (rise < PEAK_RISE ? rise : PEAK_RISE)))
            return true;
    return false;
}

/* If the gauge has not changed in this step, the point at the end of the previous step already
 * records the top. */
bool gauge_claim_spike(uint64_t step_ends_ns) {
    int64_t bytes = LOAD_RELAXED(gauge.bytes);
    if (step_ends_ns > LOAD_RELAXED(gauge.step_ends_ns) || bytes <= LOAD_RELAXED(gauge.spike_above))
        return false;
    look_for_spike_above(bytes);
    return true;
}
