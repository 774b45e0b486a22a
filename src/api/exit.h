/* What a process does as it ends: closing its socket and, if it was tracked, the files that the
 * options ask for, the last checks and the exit status. The files are also written before SIGTERM,
 * SIGINT or SIGHUP ends it. */
#pragma once

/* Called from the library's constructor, and from its destructor. The work is done after every
 * other destructor, or after every other handler of quick_exit. */
void exit_start(void);
void exit_schedule_report(void);

/* Call it when the options have changed. */
void exit_follow_options(void);

void exit_after_fork(void);

/* Gives the address above which the main thread's stack has only arguments and the environment. */
void exit_note_stack_end(void *stack_end);

/* For the shims of exit, quick_exit and _exit. Each returns the status to pass on, and may be
 * called in any state: in a signal handler, or in the child of a vfork. */
int exit_with_handlers(int status);
int exit_with_quick_handlers(int status);
int exit_without_handlers(int status);
