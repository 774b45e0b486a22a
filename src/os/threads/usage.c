#include "os/threads/usage.h"

#include "os/syscall.h"

#include <sys/resource.h>

/* The kernel's own layout, which does not depend on the size of libc's time_t. */
struct kernel_usage {
    long times[4], sizes[4];
    long minor_faults, major_faults;
    long others[6];
    long voluntary_switches, involuntary_switches;
};

struct os_usage os_thread_usage(void) {
    KEEP_ERRNO();
    struct kernel_usage usage = {0};
    os_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    return (struct os_usage){usage.minor_faults + usage.major_faults, usage.voluntary_switches,
                             usage.involuntary_switches};
}
