/* The thread that serves the control socket. It blocks every signal, has a descriptor table of its
 * own, and does not keep the process alive once the game's last thread has ended. Its state is
 * atomic, and there is no lock. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct service {
    const char *name;
    /* Both run on the service thread. `open` returns 0, or else an errno value, and then sets
     * *failed_step. `run` returns once service_should_stop says so. */
    int (*open)(const char **failed_step);
    void (*run)(void);
    /* Called with true before, and false after, anything for which libc may allocate. */
    void (*set_internal)(bool internal);
};

/* Starts the thread. Returns the result of `open`, or the errno value that kept `open` from being
 * called. Never call this from inside malloc. */
int service_start(const struct service *service, const char **failed_step);

/* Ends the service thread if the caller is the process's only other thread, and returns whether it
 * did. `wake` should make the service thread call service_is_stopping soon. */
bool service_stop_if_alone(void (*wake)(void));
bool service_is_stopping(void);

/* Whether the caller is inside a pthread_create of this module's. */
bool service_is_creating_thread(void);

/* For the child of a fork, which does not have the thread. */
void service_forget(void);

/* Whether the thread was started in this process. */
bool service_is_started(void);

/* The thread should ask whether to stop about once in each interval. */
int service_interval_ms(void);
bool service_should_stop(void);

/* How many threads this module is running: the service thread and any exit thread. Returns 0 if
 * `thread` is the service thread. */
size_t service_threads_other_than(pid_t thread);

/* The service thread's thread pointer while it runs, and otherwise 0. Relaxed: it publishes
 * nothing. */
extern HIDDEN _Atomic uintptr_t service_thread_pointer;
