/* Stops a game's threads with ptrace, and reads their registers, without the game's noticing. A
 * thread whose wait a stop would disturb is left in it. If the command is killed, the kernel lets
 * the threads go, and delivers the signals that they had stopped for. */
#pragma once

#include "client/waits.h"
#include "format/control.h"

#include <glib.h>
#include <stdbool.h>

struct tracee {
    pid_t id; /* here; `thread.id` is as the game knows it */
    enum { TRACEE_LEFT, TRACEE_ASKED, TRACEE_STOPPED, TRACEE_ENDED } state;
    bool is_attached;
    int signal;        /* a signal that the stop intercepted, to deliver on detaching */
    uint64_t switches; /* of one that is left: how often it had left a processor at the last look */
    bool has_woken;    /* it has run since the tracer was made */

    /* Of a thread that is left, this has only the stack pointer and the call's arguments. */
    struct control_thread thread;
};

typedef struct tracer {
    pid_t pid;
    pid_t spared; /* a thread not to stop, by its id in the game, or 0 */
    bool watches; /* see tracer_new_watching */
    bool has_own_ids;
    GArray *tracees;
    int refusal; /* the errno with which ptrace refused a thread, or 0 */
} Tracer;

/* For a game that holds itself still, but for the thread `spared`. */
struct tracer *tracer_new(pid_t pid, pid_t spared);

/* For a game that does not. Nothing holds a thread that is left in its wait, so the tracer watches
 * it from now on. Once it has run, its wait is a recent one, and is stopped if it can start again.
 */
struct tracer *tracer_new_watching(pid_t pid);

void tracer_free(struct tracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracer, tracer_free)

/* Calls `work` on a thread of its own, and then lets the game go. False if it has no thread. */
bool tracer_run(struct tracer *tracer, void (*work)(void *context), void *context);

/* Only `work` may call this, and may call it again to stop the threads that have run since. */
void tracer_stop(struct tracer *tracer);

/* Whether a thread that was left has run since tracer_stop. */
bool tracer_was_outrun(const struct tracer *tracer);

static inline struct tracee *tracee_at(const struct tracer *tracer, guint index) {
    return &g_array_index(tracer->tracees, struct tracee, index);
}

/* Whether the kernel would refuse to let this process trace that one. */
bool tracing_is_refused(pid_t pid);
