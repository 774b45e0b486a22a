/* Stops a game's threads with ptrace and reads their registers, without the game's noticing. If a
 * stop would disturb a thread's system call, the thread is left waiting (see waits.h). If the
 * command is killed, the kernel lets the threads go, and delivers any signals that the stops
 * intercepted. */
#pragma once

#include "client/waits.h"
#include "format/control.h"

#include <glib.h>
#include <stdbool.h>

struct tracee {
    pid_t id; /* in this pid namespace; `thread.id` is the id in the game's */
    enum { TRACEE_LEFT, TRACEE_ASKED, TRACEE_STOPPED, TRACEE_ENDED } state;
    bool is_attached;
    int signal;        /* a signal that the stop intercepted, to deliver on detaching */
    uint64_t switches; /* for TRACEE_LEFT: the result of switches_of at the last look */
    bool has_woken;    /* the thread has run since the tracer was made */

    /* For TRACEE_LEFT, this has only the stack pointer and the arguments of the system call. */
    struct control_thread thread;
};

typedef struct tracer {
    pid_t pid;
    pid_t spared;     /* a thread not to stop, by its id in the game, or 0 */
    bool watches;     /* see tracer_new_watching */
    bool has_own_ids; /* the game is in another pid namespace */
    GArray *tracees;
    int refusal; /* the errno with which ptrace refused a thread, or 0 */
} Tracer;

/* Makes a tracer for a game that has paused itself to answer a request. `spared` is the thread that
 * answers, which must keep running. */
struct tracer *tracer_new(pid_t pid, pid_t spared);

/* Makes a tracer for a game that is not cooperating. A thread that is left in its wait could wake
 * and change memory, so the tracer watches every thread from now on. Once such a thread has run,
 * its next wait is a recent one, and is stopped if the call can be restarted. */
struct tracer *tracer_new_watching(pid_t pid);

void tracer_free(struct tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Calls `work` on a new thread, and then lets the game go. Returns false if the thread cannot be
 * started. */
bool tracer_run(struct tracer *tracer, void (*work)(void *context), void *context);

/* Stops the threads. Only `work` may call this. A later call stops the threads that have woken or
 * started since. */
void tracer_stop(struct tracer *tracer);

/* Whether a thread that was left in its wait has run since tracer_stop. */
bool tracer_was_outrun(const struct tracer *tracer);

static inline struct tracee *tracee_at(const struct tracer *tracer, guint index) {
    return &g_array_index(tracer->tracees, struct tracee, index);
}

/* Whether the kernel would refuse to let this process trace `pid`. */
bool tracing_is_refused(pid_t pid);
