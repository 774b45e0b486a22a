#include "saboteur.h"

#include "os/process/environment.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) __typeof__(name) __real_##name
REAL(mmap64), __wrap_mmap64;
REAL(mremap), __wrap_mremap;
REAL(munmap), __wrap_munmap;
REAL(madvise), __wrap_madvise;
REAL(mprotect), __wrap_mprotect;
REAL(pthread_attr_init), __wrap_pthread_attr_init;
REAL(pwrite64), __wrap_pwrite64;
REAL(syscall), __wrap_syscall;

enum { MARK = 42 };

/* Shared with copies of the process, which write snapshots. */
static struct plan {
    char text[64];
    long target;
    _Atomic long calls;
    _Atomic bool struck, retired;
} * plan;

static char *our_mapping;
static bool access_was_denied;

/* The first call may come before libc has the environment. There is one thread then. */
static void read_plan(void) {
    plan = __real_mmap64(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
                         0);
    struct text text = text_in(plan->text, sizeof plan->text);
    char *space = os_environment("SUMAC_TEST_FAULT", &text) ? strchr(plan->text, ' ') : NULL;
    if (!space) return;
    *space = '\0';
    plan->target = strtol(space + 1, NULL, 10);
}

static bool fails(const char *kind, int error) {
    if (!plan) read_plan();
    bool everything = strcmp(plan->text, "everything") == 0;
    if (plan->retired || (!everything && strcmp(plan->text, kind) != 0)) return false;
    long number = ++plan->calls;
    if (everything ? number < plan->target : number != plan->target) return false;
    plan->struck = true;
    errno = error;
    return true;
}

bool saboteur_has_struck(void) {
    return plan && plan->struck;
}

bool saboteur_is_relentless(void) {
    return saboteur_has_struck() && !plan->retired && strcmp(plan->text, "everything") == 0;
}

bool saboteur_has_denied_access(void) {
    return access_was_denied;
}

void saboteur_retire(void) {
    plan->retired = true;
}

bool saboteur_mapping_is_intact(void) {
    return !our_mapping ||
           (mincore(our_mapping, 1, &(unsigned char){0}) == 0 && *our_mapping == MARK);
}

void *__wrap_mmap64(void *at, size_t size, int access, int flags, int file, off64_t offset) {
    return fails("mmap", ENOMEM) ? MAP_FAILED
                                 : __real_mmap64(at, size, access, flags, file, offset);
}

void *__wrap_mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!fails("mremap", ENOMEM)) return __real_mremap(start, size, new_size, flags, target);
    if (target && !our_mapping) {
        our_mapping = __real_mmap64(target, new_size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        *our_mapping = MARK;
    }
    return MAP_FAILED;
}

int __wrap_munmap(void *start, size_t size) {
    return fails("munmap", ENOMEM) ? -1 : __real_munmap(start, size);
}

int __wrap_madvise(void *start, size_t size, int advice) {
    return fails("madvise", EINVAL) ? -1 : __real_madvise(start, size, advice);
}

int __wrap_mprotect(void *start, size_t size, int access) {
    if (!fails("mprotect", ENOMEM)) return __real_mprotect(start, size, access);
    access_was_denied |= access != PROT_NONE;
    return -1;
}

/* pthread_create is bound to a version, which --wrap does not reach. It is made to fail for real.
 */
int __wrap_pthread_attr_init(pthread_attr_t *attributes) {
    int error = __real_pthread_attr_init(attributes);
    if (fails("thread", 0)) pthread_attr_setguardsize(attributes, SIZE_MAX - 64 * MB);
    return error;
}

ssize_t __wrap_pwrite64(int file, const void *data, size_t size, off64_t offset) {
    return fails("write", ENOSPC) ? -1 : __real_pwrite64(file, data, size, offset);
}

/* Like syscall itself, it reads six arguments however many there are. */
__attribute__((no_sanitize("address"))) long __wrap_syscall(long number, ...) {
    long argument[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++) argument[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_write && (int)argument[0] != STDERR_FILENO && fails("write", ENOSPC))
        return -1;
    return __real_syscall(number, argument[0], argument[1], argument[2], argument[3], argument[4],
                          argument[5]);
}
