/* What the kernel has counted of the calling thread. The call leaves errno alone. */
#pragma once

/* All are 0 if the kernel does not count them. */
struct os_usage {
    long page_faults;
    long sleeps;      /* times that it gave up its processor in order to wait */
    long preemptions; /* times that the processor was taken from it */
};

struct os_usage os_thread_usage(void);
