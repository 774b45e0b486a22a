#include "saboteur.h"

#include "os/process/environment.h"
#include "os/syscall.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REAL(name) __typeof__(name) __real_##name
REAL(os_call_kernel), __wrap_os_call_kernel;
REAL(pthread_attr_init), __wrap_pthread_attr_init;
REAL(pwrite64), __wrap_pwrite64;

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
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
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

static bool remap_fails(size_t new_size, int flags, void *target) {
    if (!fails("mremap", ENOMEM)) return false;
    if (flags & MREMAP_FIXED && !our_mapping) {
        our_mapping = mmap(target, new_size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        *our_mapping = MARK;
    }
    return true;
}

static bool call_fails(long number, long a, long c, long d, long e) {
    switch (number) {
#ifdef SYS_mmap2
    case SYS_mmap2:
#endif
    case SYS_mmap:
        return fails("mmap", ENOMEM);
    case SYS_mremap:
        return remap_fails(c, (int)d, (void *)e);
    case SYS_munmap:
        return fails("munmap", ENOMEM);
    case SYS_madvise:
        return fails("madvise", EINVAL);
    case SYS_mprotect:
        if (!fails("mprotect", ENOMEM)) return false;
        access_was_denied |= c != PROT_NONE;
        return true;
    default:
        return number == SYS_write && a != STDERR_FILENO && fails("write", ENOSPC);
    }
}

long __wrap_os_call_kernel(long number, long a, long b, long c, long d, long e, long f) {
    return call_fails(number, a, c, d, e) ? -1 : __real_os_call_kernel(number, a, b, c, d, e, f);
}
