/* What a process does as it ends. It closes its socket and, if it was tracked, writes the files
 * that the options ask for, makes the last checks and chooses the exit status.
 *
 * The work is done after the destructors for exit, after the handlers for quick_exit, and at the
 * call for _exit and _Exit. Before SIGTERM, SIGINT or SIGHUP ends the process, only the files are
 * written. A raw exit_group system call is not seen. */
#pragma once

/* The library's constructor calls exit_start, and its destructor calls exit_schedule_report. So the
 * work runs after every other handler of quick_exit, or after every other destructor. */
void exit_start(void);
void exit_schedule_report(void);

/* Call it when the options have changed. */
void exit_follow_options(void);

void exit_after_fork(void);

/* `stack_end` is the address above which the main thread's stack has only the arguments and the
 * environment. */
void exit_note_stack_end(void *stack_end);

/* For the shims of exit, quick_exit and _exit. Each returns the status to pass on, and may be
 * called in any state: in a signal handler, or in the child of a vfork. */
int exit_with_handlers(int status);
int exit_with_quick_handlers(int status);
int exit_without_handlers(int status);
