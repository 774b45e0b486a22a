#include "os/clock.h"

#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t os_now_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t os_wall_clock_ns(void) {
    return read_ns(CLOCK_REALTIME);
}

uint64_t os_coarse_now_ms(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void os_sleep_ns(long nanoseconds) {
    KEEP_ERRNO();
    long time[2] = {0, nanoseconds};
    while (syscall(SYS_nanosleep, time, time) != 0 && errno == EINTR) continue;
}

void os_yield(void) {
    sched_yield();
}
