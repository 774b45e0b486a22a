/* The thread that serves the control socket. It blocks every signal, has a descriptor table of its
 * own, and does not keep the process alive once the game's last thread has ended. Its state is
 * atomic, and there is no lock. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

struct service {
    const char *name;
    /* Both run on the thread. The first returns 0, or an errno value and the step that failed. The
     * second returns once service_should_stop says so. */
    int (*open)(const char **failed_step);
    void (*run)(void);
    /* Called with true before, and false after, anything for which libc may allocate. */
    void (*set_internal)(bool internal);
};

/* Returns what `open` did, or why it could not be called. Never call it from inside malloc. */
int service_start(const struct service *service, const char **failed_step);

/* Ends the thread if the caller is the process's only other one, and returns whether it did. `wake`
 * should make it ask service_is_stopping soon. */
bool service_stop_if_alone(void (*wake)(void));
bool service_is_stopping(void);

/* Whether the caller is inside a pthread_create of this module's. */
bool service_is_creating_thread(void);

/* For the child of a fork, which does not have the thread. */
void service_forget(void);

/* Whether it was started in this process. */
bool service_is_started(void);

/* The thread should ask whether to stop about once in each interval. */
int service_interval_ms(void);
bool service_should_stop(void);

/* How many of the process's threads are Sumac's own, or 0 if `thread` is the service thread. */
size_t service_threads_other_than(pid_t thread);

/* 0 unless the thread is running. Relaxed: it publishes nothing. */
extern HIDDEN _Atomic uintptr_t service_thread_pointer;
