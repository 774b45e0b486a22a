/* The names that tell Sumac when it may have a background thread. All are passed through. */
#undef pthread_create /* see os/old_glibc.h */

#include "api/background.h"
#include "api/crash.h"
#include "api/mode.h"
#include "shim/next.h"

#include <grp.h>
#include <sched.h>
#include <unistd.h>

FIND_NEXT(pthread_create)

EXPORT WEAK int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
                               void *(*start_routine)(void *), void *arg) {
    thread_creator *create = NEXT(pthread_create);
    if (api_mode() != MODE_ACTIVE) return create(thread, attr, start_routine, arg);
    return crash_create_thread(create, thread, attr, start_routine, arg);
}

/* The kernel refuses some namespaces to a process with two threads. And glibc aborts if a change of
 * user fails on one thread only, as it does when the caller has kept its capabilities. */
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
