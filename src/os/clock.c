#include "os/clock.h"

#include "os/elf/vdso.h"
#include "os/syscall.h"

#include <time.h>

static uint64_t read_ns(clockid_t clock) {
    struct vdso_time now;
    vdso_read_clock(clock, &now);
    return (uint64_t)now.seconds * 1000000000 + (uint64_t)now.nanoseconds;
}

uint64_t os_now_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t os_wall_clock_ns(void) {
    return read_ns(CLOCK_REALTIME);
}

uint64_t os_coarse_now_ms(void) {
    return read_ns(CLOCK_MONOTONIC_COARSE) / 1000000;
}

void os_sleep_ns(long nanoseconds) {
    KEEP_ERRNO();
    long time[2] = {0, nanoseconds};
    while (os_syscall(SYS_nanosleep, time, time) != 0 && errno == EINTR) continue;
}

void os_yield(void) {
    os_syscall(SYS_sched_yield);
}
