/* Clocks and short waits. No call changes errno or is a cancellation point. */
#pragma once

#include "base/base.h"

/* Monotonic time. The coarse clock is cheaper, and only as fine as the kernel's tick. */
enum { COARSE_CLOCK_MS = 4 }; /* its usual step */
uint64_t os_now_ns(void);
uint64_t os_coarse_now_ms(void);

/* Since 1970. */
uint64_t os_wall_clock_ns(void);

/* For less than a second. */
void os_sleep_ns(long nanoseconds);
void os_yield(void);
