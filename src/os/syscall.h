/* System calls by instruction. Other preloads wrap libc's mmap, clock_gettime and even syscall, and
 * allocate or take locks there, so nothing that runs inside malloc may call those. */
#pragma once

#include "base/base.h"

#include <sys/syscall.h>

/* Like libc's syscall: on failure it sets errno and returns -1. */
#define os_syscall(...) WITH_SIX_ARGUMENTS(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define WITH_SIX_ARGUMENTS(number, a, b, c, d, e, f, ...)                                          \
    os_call_kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

long os_call_kernel(long number, long a, long b, long c, long d, long e, long f);

#ifdef SYS_mmap2
#define CALL_MMAP SYS_mmap2
#else
#define CALL_MMAP SYS_mmap
#endif
