/* Working inside a game without its noticing. Nothing here runs a fork handler, sends SIGCHLD or
 * shows up in wait() or in a debugger. */
#pragma once

#include "os/base.h"

#include <sys/types.h>

/* Runs `work` while the calling thread waits, and returns what it returns: 0 or an errno value.
 * The work shares the game's memory and this thread's TLS, but has a large stack, blocks every
 * signal, and has a descriptor table of its own with only standard error and `keep` (or -1) in it.
 * So other threads may close and reuse descriptors as they like. Where the kernel will not make
 * the process that this takes, the work uses the game's table. */
int aside_run(int (*work)(void *context), void *context, int keep);

/* Like fork, for a caller that blocks every signal. The copy keeps only the descriptor `keep`, dies
 * with the calling thread, reads zeros where it would fault, and ends through aside_end_copy. */
pid_t aside_copy(int keep);
_Noreturn void aside_end_copy(int error);

/* Waits for a copy, and returns its error, or ECANCELED if it was killed. */
int aside_wait(pid_t process);

/* Runs a program to its end. The first four of its descriptors are these, where -1 is /dev/null.
 * Call it from work that runs aside. */
void aside_execute(char *const *arguments, char *const *environment, const int descriptors[4]);

/* Gives the calling thread an empty descriptor table of its own. Returns 0 or an errno value. */
int aside_own_descriptors(void);
