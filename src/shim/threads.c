/* The names that tell Sumac when it may have a background thread. All are passed through, and are
 * weak, so that a game which links the archive may define its own. */
#undef pthread_create /* see os/old_glibc.h */

#include "api/background.h"
#include "api/mode.h"
#include "shim/next.h"

#include <grp.h>
#include <sched.h>
#include <unistd.h>

#define WEAK __attribute__((weak))

/* Relaxed: every thread would find the same address. */
#define NEXT(name, lookup)                                                                         \
    __extension__({                                                                                \
        static void *_Atomic next;                                                                 \
        if (!LOAD_RELAXED(next)) STORE_RELAXED(next, lookup);                                      \
        (__typeof__(name) *)LOAD_RELAXED(next);                                                    \
    })

static void *find_pthread_create(void) {
#ifdef __i386__
    /* Before glibc 2.36, dlsym finds an older version, which has another pthread_attr_t. */
    void *function = dlvsym(RTLD_NEXT, "pthread_create", "GLIBC_2.1");
    if (function) return function;
#endif
    return next_definition("pthread_create");
}

EXPORT WEAK int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
                               void *(*start_routine)(void *), void *arg) {
    thread_creator *create = NEXT(pthread_create, find_pthread_create());
    if (api_mode() != MODE_FAST) return create(thread, attr, start_routine, arg);
    return api_create_thread(create, thread, attr, start_routine, arg);
}

/* The kernel refuses some namespaces to a process with two threads. And glibc aborts if a change of
 * user fails on one thread only, as it does when the caller has kept its capabilities. */
#define SINGLE_THREADED(name, parameters, ...)                                                     \
    EXPORT WEAK int name parameters {                                                              \
        api_make_single_threaded();                                                                \
        return NEXT(name, next_definition(#name))(__VA_ARGS__);                                    \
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
