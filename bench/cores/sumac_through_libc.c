/* Sumac enters the kernel and reads the clock without libc. The linker sends both here instead, so
 * that the runtime sees them as it sees a peer's. */
#include "os/elf/vdso.h"

#include <time.h>
#include <unistd.h>

long __wrap_os_call_kernel(long number, long a, long b, long c, long d, long e, long f) {
    return syscall(number, a, b, c, d, e, f);
}

void __wrap_vdso_read_clock(int clock, struct vdso_time *time) {
    struct timespec now;
    clock_gettime(clock, &now);
    *time = (struct vdso_time){now.tv_sec, now.tv_nsec};
}
