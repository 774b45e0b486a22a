/* Reads the kernel's clocks through its vDSO, and not through libc, which a preload may wrap (see
 * os/syscall.h). This is a file of its own so that tests can replace the clock with the linker's
 * --wrap. */
#pragma once

#include "base/base.h"

/* The kernel's own timespec, whatever the size of libc's time_t. */
struct vdso_time {
    long seconds, nanoseconds;
};

void vdso_read_clock(int clock, struct vdso_time *time);
