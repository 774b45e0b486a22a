#include "clock.h"

#include "os/elf/vdso.h"

#include <stdatomic.h>

/* Relaxed, so that telling the time orders nothing for TSan. */
static _Atomic uint64_t now_us = 1000000;

void clock_advance_ms(uint64_t milliseconds) {
    atomic_fetch_add_explicit(&now_us, milliseconds * 1000, memory_order_relaxed);
}

void __wrap_vdso_read_clock(int clock, struct vdso_time *time) {
    (void)clock;
    uint64_t now = atomic_fetch_add_explicit(&now_us, 1, memory_order_relaxed);
    *time = (struct vdso_time){(long)(now / 1000000), (long)(now % 1000000 * 1000)};
}
