/* Helper processes that the game does not notice. None runs a fork handler, sends SIGCHLD, or shows
 * up in wait() or in a debugger. Each takes the usual scheduling of os/thread.h. Nothing here uses
 * the heap. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Runs `work` in a helper while the calling thread waits, and returns its result: 0 or an errno
 * value. The helper shares the game's memory and this thread's TLS. It has a large stack, and
 * blocks every signal. It has a descriptor table of its own, with only standard error and `keep`
 * (or -1) in it, so other threads may close and reuse descriptors meanwhile. If the kernel refuses
 * to make the process, the work runs on the calling thread, with the game's descriptors. */
int helper_run(int (*work)(void *context), void *context, int keep);

/* Copies the process, like fork, for a caller that blocks every signal. The copy keeps only the
 * descriptor `keep`, dies with the calling thread, reads zeros where it would fault, and must end
 * through helper_exit. */
pid_t helper_fork(int keep);
_Noreturn void helper_exit(int error);

/* Runs `work` in a copy like helper_fork's. This copy also keeps standard error, has a large stack,
 * and raises its limit on address space as far as it may. The call takes no lock and little stack,
 * so it is safe in any state, but only one thread at a time may make it. Returns the copy's pid, or
 * -1 with errno set. */
pid_t helper_start_copy(int (*work)(void *context), void *context, int keep);

/* These wait for a copy, and return its error, or ECANCELED if it was killed. If the copy takes too
 * long, helper_wait_at_most kills it and returns ETIMEDOUT. */
int helper_wait(pid_t process);
int helper_wait_at_most(pid_t process, uint64_t milliseconds);

/* Whether helper_wait would return at once. */
bool helper_has_ended(pid_t process);

/* Runs a program to its end. Its first four descriptors are these, where -1 is /dev/null. Call it
 * only from work that helper_run runs. */
void helper_execute(char *const *arguments, char *const *environment, const int descriptors[4]);

/* Gives the calling thread an empty descriptor table of its own. Returns 0 or an errno value. */
int helper_unshare_descriptors(void);
