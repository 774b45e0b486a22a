/* Preloaded, this fails the n-th of the calls by which Sumac writes files and starts threads and
 * processes. SABOTAGE names a file that holds a struct plan, which the copies of the game share. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind { WRITES = 1, THREADS = 2, PROCESSES = 4 };

static struct plan {
    int kinds;
    int first, last;  /* the calls to fail, counted from 1 */
    _Atomic int seen; /* orders nothing */
} * plan;

static long (*next_syscall)(long, ...);
static __typeof__(pthread_create) *next_pthread_create;
static __typeof__(pwrite64) *next_pwrite;
static int (*next_clone)(int (*)(void *), void *, int, void *, ...);

/* Sumac may call before this library's constructor has run, but only with one thread. */
__attribute__((constructor)) static void start(void) {
    if (next_syscall) return;
    next_syscall = dlsym(RTLD_NEXT, "syscall");
    next_pthread_create = dlsym(RTLD_NEXT, "pthread_create");
    next_pwrite = dlsym(RTLD_NEXT, "pwrite64");
    next_clone = dlsym(RTLD_NEXT, "__clone");
    const char *path = getenv("SABOTAGE");
    int file = path ? open(path, O_RDWR) : -1;
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (plan == MAP_FAILED) abort();
    close(file);
}

static bool fails(enum kind kind, int error) {
    start();
    if (!(plan->kinds & kind)) return false;
    int number = ++plan->seen;
    if (number < plan->first || number > plan->last) return false;
    errno = error;
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++) words[i] = va_arg(arguments, long);
    va_end(arguments);
    start();
    bool writes = number == SYS_memfd_create || (number == SYS_write && words[0] != STDERR_FILENO);
    if ((writes && fails(WRITES, ENOSPC)) || (number == SYS_clone && fails(PROCESSES, EAGAIN)))
        return -1;
    return next_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    return fails(WRITES, ENOSPC) ? -1 : next_pwrite(file, data, size, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    return fails(THREADS, EAGAIN) ? EAGAIN : next_pthread_create(thread, attributes, run, argument);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int __clone(int (*run)(void *), void *stack_top, int flags, void *argument, ...) {
    return fails(PROCESSES, EAGAIN) ? -1 : next_clone(run, stack_top, flags, argument);
}
