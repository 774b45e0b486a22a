/* The parts of libc through which an allocator would see the real machine, or would block while it
 * has the turn: clocks, sleeps, futexes, mutexes, threads, processors and random numbers. */
#include "runtime.h"
#include "workloads/workload.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND_NS UINT64_C(1000000000)

/* What any system call costs. At 0, a thread that yields in a loop would keep the turn for ever. */
enum { SYSTEM_CALL_NS = 1000 };

/* libc's function of this name. */
#define REAL(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *found;                                                            \
        if (!found) found = dlsym(RTLD_NEXT, #name);                                               \
        found;                                                                                     \
    })

/* A thread that wakes another and then sleeps hands over fastest if both are on one processor, and
 * if the woken one does not preempt it. Failure only makes the simulation slower. */
__attribute__((constructor)) static void keep_to_one_processor(void) {
    cpu_set_t one = {0};
    CPU_SET(REAL(sched_getcpu)(), &one);
    sched_setaffinity(0, sizeof one, &one);
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

static uint64_t nanoseconds_of(const struct timespec *time) {
    return time->tv_sec * SECOND_NS + time->tv_nsec;
}

static int refuse(int error) {
    errno = error;
    return -1;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    (void)clock_id;
    spend(1); /* so that a loop that only reads the clock ends */
    *tp = (struct timespec){simulated_now() / SECOND_NS, simulated_now() % SECOND_NS};
    return 0;
}

static int pause_for(uint64_t nanoseconds) {
    spend_and_yield(SYSTEM_CALL_NS + nanoseconds);
    return 0;
}

int nanosleep(const struct timespec *requested_time, struct timespec *remaining) {
    (void)remaining;
    return pause_for(nanoseconds_of(requested_time));
}

int usleep(useconds_t useconds) {
    return pause_for(useconds * UINT64_C(1000));
}

unsigned sleep(unsigned seconds) {
    return pause_for(seconds * SECOND_NS);
}

int sched_yield(void) {
    return pause_for(0);
}

/* Waiting for a turn is no sleep of the simulated thread's. */
static long usage_without_turns(int who, struct rusage *usage) {
    long result = getrusage(who, usage);
    usage->ru_nvcsw = usage->ru_nivcsw = 0;
    return result;
}

static long futex(const uint32_t *word, int operation, uint32_t value,
                  const struct timespec *timeout) {
    int command = operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) return wake(word, (int)value);
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
        runtime_fail("the allocator uses a futex operation that is not simulated");
    if (*word != value) return refuse(EAGAIN);
    uint64_t base = command == FUTEX_WAIT ? simulated_now() : 0;
    uint64_t deadline = timeout ? base + nanoseconds_of(timeout) : NEVER;
    return sleep_until(deadline, word) ? 0 : refuse(ETIMEDOUT);
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    allocator_access(mutex, sizeof(int), true, CALLER);
    return REAL(pthread_mutex_trylock)(mutex);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    for (;;) {
        allocator_access(mutex, sizeof(int), true, CALLER);
        int error = REAL(pthread_mutex_trylock)(mutex);
        if (error != EBUSY) return error;
        sleep_until(NEVER, mutex);
    }
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    allocator_access(mutex, sizeof(int), true, CALLER);
    wake(mutex, 1);
    return REAL(pthread_mutex_unlock)(mutex);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    return create_in_turns(REAL(pthread_create), newthread, attr, start_routine, arg);
}

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset) {
    (void)pid;
    CPU_ZERO_S(cpusetsize, cpuset);
    for (unsigned core = core_count(); core--;) CPU_SET_S(core, cpusetsize, cpuset);
    return 0;
}

int sched_getcpu(void) {
    return current_thread() < 0 ? 0 : current_thread() % (int)core_count();
}

long sysconf(int name) {
    if (name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN) return core_count();
    return REAL(sysconf)(name);
}

ssize_t getrandom(void *buffer, size_t length, unsigned flags) {
    static uint64_t random;
    (void)flags;
    random += simulation_seed();
    for (size_t i = 0; i < length; i++) ((uint8_t *)buffer)[i] = next_random(&random);
    return (ssize_t)length;
}

int madvise(void *addr, size_t len, int advice) {
    return (int)syscall(SYS_madvise, addr, len, (long)advice, 0L, 0L, 0L);
}

int munmap(void *addr, size_t len) {
    return (int)syscall(SYS_munmap, addr, len, 0L, 0L, 0L, 0L);
}

long syscall(long sysno, ...) {
    long a[6];
    va_list list;
    va_start(list, sysno);
    for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
    va_end(list);

    spend(SYSTEM_CALL_NS);
    switch (sysno) {
    case SYS_getrusage:
        return usage_without_turns((int)a[0], (struct rusage *)a[1]);
    case SYS_futex:
        /* Sumac asks by these whether an OS page was written, or can be read. They wake nobody. */
        if ((a[1] & FUTEX_CMD_MASK) == FUTEX_WAKE_OP ||
            ((a[1] & FUTEX_CMD_MASK) == FUTEX_CMP_REQUEUE && !a[2] && !a[3]))
            return REAL(syscall)(sysno, a[0], a[1], a[2], a[3], a[4], a[5]);
        return futex((uint32_t *)a[0], (int)a[1], (uint32_t)a[2], (struct timespec *)a[3]);
    case SYS_clock_gettime:
        return clock_gettime((clockid_t)a[0], (struct timespec *)a[1]);
    case SYS_nanosleep:
        return nanosleep((struct timespec *)a[0], NULL);
    case SYS_sched_yield:
        return 0;
    case SYS_sched_getaffinity:
        sched_getaffinity(0, a[1], (cpu_set_t *)a[2]);
        return a[1];
    case SYS_getrandom:
        return getrandom((void *)a[0], a[1], 0);
    default:
        if (sysno == SYS_munmap || (sysno == SYS_madvise && (int)a[2] == MADV_DONTNEED))
            forget_lines(a[0], a[1]);
        return REAL(syscall)(sysno, a[0], a[1], a[2], a[3], a[4], a[5]);
    }
}
