#include "clock.h"

#include <stdatomic.h>
#include <time.h>

/* Relaxed, so that telling the time orders nothing for TSan. */
static _Atomic uint64_t now_us = 1000000;

void clock_advance_ms(uint64_t milliseconds) {
    atomic_fetch_add_explicit(&now_us, milliseconds * 1000, memory_order_relaxed);
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    uint64_t now = atomic_fetch_add_explicit(&now_us, 1, memory_order_relaxed);
    *time = (struct timespec){(time_t)(now / 1000000), (long)(now % 1000000 * 1000)};
    return 0;
}
