#include "track/hooks/probes.h"

#include <stdatomic.h>

static _Atomic unsigned announced; /* relaxed: it publishes nothing */

void probes_announce(unsigned probes) {
    atomic_fetch_or_explicit(&announced, probes, memory_order_relaxed);
}

unsigned probes_announced(void) {
    return atomic_load_explicit(&announced, memory_order_relaxed);
}
