/* Clocks and short waits. No call changes errno or is a cancellation point. */
#pragma once

#include "base/base.h"

/* Monotonic time. The coarse clock is cheaper, and only as fine as the kernel's tick. */
enum { COARSE_CLOCK_MS = 4 }; /* the coarse clock's usual step */
uint64_t os_now_ns(void);
uint64_t os_coarse_now_ms(void);

/* Nanoseconds since 1970. */
uint64_t os_wall_clock_ns(void);

/* `nanoseconds` must be less than a second. */
void os_sleep_ns(long nanoseconds);
void os_yield(void);
