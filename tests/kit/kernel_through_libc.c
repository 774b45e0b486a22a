/* In a copy of libsumac that is linked with --wrap=os_call_kernel, this sends every system call
 * through libc's syscall, where a test's own preload can fail it or act on it. */
#include <unistd.h>

long __wrap_os_call_kernel(long number, long a, long b, long c, long d, long e, long f) {
    return syscall(number, a, b, c, d, e, f);
}
