/* The names that tell Sumac when it may have a background thread. All are passed through. */
#undef pthread_create /* see os/old_glibc.h */

#include "api/background.h"
#include "api/crash.h"
#include "api/mode.h"
#include "shim/next.h"

#include <grp.h>
#include <sched.h>
#include <threads.h>
#include <unistd.h>

FIND_NEXT(pthread_create)

EXPORT WEAK int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
                               void *(*start_routine)(void *), void *arg) {
    thread_creator *create = NEXT(pthread_create);
    if (api_mode() != MODE_ACTIVE) return create(thread, attr, start_routine, arg);
    return crash_create_thread(create, thread, attr, start_routine, arg);
}

FIND_NEXT(thrd_create)

/* Whether the next thrd_create makes its thread without calling the shim's pthread_create. glibc's
 * does, and is recognised by defining both names in one module. A library such as TinyCThread
 * builds thrd_create on pthread_create, and may have result codes of its own, so its calls are just
 * passed on. */
static bool next_bypasses_pthread_create(void) {
    enum { UNKNOWN, NO, YES };
    static _Atomic int answer; /* relaxed: every thread would find the same */
    if (LOAD_RELAXED(answer) == UNKNOWN)
        STORE_RELAXED(answer, os_definition_near(NEXT(thrd_create), "pthread_create") ? YES : NO);
    return LOAD_RELAXED(answer) == YES;
}

/* Asks at start-up, as FIND_NEXT does. */
__attribute__((constructor(101))) static void examine_next_thrd_create(void) {
    if (os_next_definition("thrd_create")) next_bypasses_pthread_create();
}

/* A thread_creator for the game's C11 thread, which has no attributes, and for Sumac's own threads,
 * which always do. thrd_error is how glibc reports EAGAIN, and any other result is negated.
 *
 * A C11 start routine returns an int in the register that holds a POSIX routine's pointer, on every
 * port. So Sumac's start routines, which only pass that register on, serve both kinds. */
static int create_for_c11(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                          void *argument) {
    if (attributes) return NEXT(pthread_create)(thread, attributes, run, argument);
    int result = NEXT(thrd_create)(thread, (thrd_start_t)(void *)run, argument);
    return result == thrd_error ? EAGAIN : -result;
}

EXPORT WEAK int thrd_create(thrd_t *thr, thrd_start_t func, void *arg) {
    if (api_mode() != MODE_ACTIVE || !next_bypasses_pthread_create())
        return NEXT(thrd_create)(thr, func, arg);
    int error = crash_create_thread(create_for_c11, thr, NULL, (void *)func, arg);
    return error == EAGAIN ? thrd_error : -error;
}

/* These calls end Sumac's threads first. The kernel refuses some namespaces to a process with two
 * threads. And glibc aborts if a change of user fails on one thread only, as it does when the
 * caller has kept its capabilities. A raw system call bypasses this. */
#define SINGLE_THREADED(name, parameters, ...)                                                     \
    FIND_NEXT(name)                                                                                \
    EXPORT WEAK int name parameters {                                                              \
        api_make_single_threaded();                                                                \
        int result = NEXT(name)(__VA_ARGS__);                                                      \
        api_allow_threads();                                                                       \
        return result;                                                                             \
    }

SINGLE_THREADED(unshare, (int flags), flags)
SINGLE_THREADED(setns, (int fd, int nstype), fd, nstype)
SINGLE_THREADED(setuid, (uid_t uid), uid)
SINGLE_THREADED(setgid, (gid_t gid), gid)
SINGLE_THREADED(seteuid, (uid_t uid), uid)
SINGLE_THREADED(setegid, (gid_t gid), gid)
SINGLE_THREADED(setreuid, (uid_t ruid, uid_t euid), ruid, euid)
SINGLE_THREADED(setregid, (gid_t rgid, gid_t egid), rgid, egid)
SINGLE_THREADED(setresuid, (uid_t ruid, uid_t euid, uid_t suid), ruid, euid, suid)
SINGLE_THREADED(setresgid, (gid_t rgid, gid_t egid, gid_t sgid), rgid, egid, sgid)
SINGLE_THREADED(setgroups, (size_t n, const gid_t *groups), n, groups)
SINGLE_THREADED(initgroups, (const char *user, gid_t group), user, group)
