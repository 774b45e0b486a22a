/* The kernel's clocks, read through its vDSO and not through libc: see os/syscall.h. */
#pragma once

#include "base/base.h"

/* The kernel's own timespec, whatever the size of libc's time_t. */
struct vdso_time {
    long seconds, nanoseconds;
};

void vdso_read_clock(int clock, struct vdso_time *time);
