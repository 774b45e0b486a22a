/* Monotonic time. */
#pragma once

#include "os/base.h"

uint64_t os_now_ns(void);

/* Cheaper, and only as fine as the kernel's tick. */
uint64_t os_coarse_now_ms(void);
