#include "client/tracer.h"

#include "client/games.h"
#include "common/proc.h"
#include "outside/machine.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Half of the time that the game waits for registers, which leaves time to send them. */
    STOP_WITHIN_US = CONTROL_REGISTERS_WITHIN_MS * 1000 / 2,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

/* Returns 0 if the thread is running or gone. Otherwise returns 1 + its number of context switches,
 * which rises whenever the thread has run. */
static uint64_t switches_of(pid_t id) {
    g_autofree char *status = proc_read(id, "status");
    if (!status || strstr(status, "\nState:\tR")) return 0;
    return 1 + proc_number(status, "voluntary_ctxt_switches") +
           proc_number(status, "nonvoluntary_ctxt_switches");
}

/* Adds a tracee for each thread that has none yet. Returns whether it added any. */
static bool list_threads(struct tracer *tracer) {
    g_autoptr(GArray) ids = proc_threads_of(tracer->pid);
    guint known = tracer->tracees->len;
    for (guint i = 0; i < ids->len; i++) {
        pid_t id = g_array_index(ids, pid_t, i);
        guint other = 0;
        while (other < known && tracee_at(tracer, other)->id != id) other++;
        if (other < known) continue;
        struct tracee tracee = {id, .thread.id = tracer->has_own_ids ? id_inside(id) : id};
        if (tracer->watches) tracee.switches = switches_of(id);
        if (tracee.thread.id != (uint32_t)tracer->spared)
            g_array_append_val(tracer->tracees, tracee);
    }
    return tracer->tracees->len > known;
}

struct tracer *tracer_new(pid_t pid, pid_t spared) {
    struct tracer *tracer = g_new(struct tracer, 1);
    *tracer = (struct tracer){pid, spared, .has_own_ids = id_inside(pid) != pid,
                              .tracees = g_array_new(false, false, sizeof(struct tracee))};
    return tracer;
}

struct tracer *tracer_new_watching(pid_t pid) {
    struct tracer *tracer = tracer_new(pid, 0);
    tracer->watches = true;
    list_threads(tracer);
    return tracer;
}

void tracer_free(struct tracer *tracer) {
    g_array_unref(tracer->tracees);
    g_free(tracer);
}

/* PTRACE_SEIZE alone does not wake a thread. It also fails for a thread that is just ending, which
 * does not count as a refusal. */
static bool attach(struct tracer *tracer, struct tracee *tracee) {
    tracee->is_attached = tracee->is_attached || ptrace(PTRACE_SEIZE, tracee->id, 0, 0) == 0;
    if (tracee->is_attached) return true;
    int cause = errno;
    /* strchr also matches the state 0, of a thread that is gone. */
    if (strchr("ZX", proc_state(tracee->id)))
        tracee->state = TRACEE_ENDED;
    else
        tracer->refusal = cause;
    return false;
}

/* Decides whether to leave a thread in its system call, and if so records the call's arguments and
 * the stack pointer. A call whose timeout would start again is stopped only if the thread has woken
 * since the tracer was made. The call is then recent, so it is prolonged by at most the time that
 * the command has taken. */
static bool stays_in_wait(const struct tracer *tracer, struct tracee *tracee) {
    if (tracer->watches) {
        uint64_t switches = switches_of(tracee->id);
        tracee->has_woken |= !switches || switches != tracee->switches;
        tracee->switches = switches;
        if (g_ascii_tolower(proc_state(tracee->id)) == 't') return false;
    }
    struct wait wait;
    enum stop_effect effect = effect_of_stop(tracer->pid, tracee->id, &wait);
    if (effect == STOP_IS_HARMLESS || (effect == STOP_RENEWS_TIMEOUT && tracee->has_woken))
        return false;
    tracee->thread.stack_pointer = wait.stack_pointer;
    tracee->thread.register_count = WAIT_ARGUMENTS;
    memcpy(tracee->thread.registers, wait.arguments, sizeof wait.arguments);
    return true;
}

static size_t read_set(void *context, int set, void *into, size_t size) {
    const struct tracee *tracee = context;
    struct iovec place = {into, size};
    return ptrace(PTRACE_GETREGSET, tracee->id, (void *)(uintptr_t)set, &place) ? 0 : place.iov_len;
}

/* A ptrace stop makes a few system calls, such as epoll_wait, fail with EINTR although no handler
 * ran. Changing the result to -ERESTARTNOHAND makes the kernel restart the call. Little time is
 * lost, because a call is stopped only if it has no timeout or has only just begun. close() is not
 * restarted, since it has already released its descriptor.
 *
 * If the command gets SIGKILL between the stop and this change, the game sees the EINTR. */
static void hide_interruption(pid_t id, const struct machine *machine, void *registers) {
    if (machine->call < 0 || machine_word(machine, registers, machine->result) != -EINTR) return;
    int64_t call = machine_word(machine, registers, machine->call);
    int64_t restart = -RESTART_UNLESS_HANDLED;
    if (call < 0 || call == machine->close_call) return;
    memcpy((char *)registers + machine->result * machine->word_size, &restart, machine->word_size);
    ptrace(PTRACE_SETREGSET, id, (void *)NT_PRSTATUS, &(struct iovec){registers, machine->size});
}

/* If the thread has stopped, reads its registers. WNOWAIT leaves an intercepted signal with the
 * thread, so the signal is not lost if the command dies. */
static void notice_stop(struct tracee *tracee) {
    if (!tracee->is_attached || tracee->state > TRACEE_ASKED) return;
    siginfo_t stop = {0};
    int failed = waitid(P_PID, tracee->id, &stop, WEXITED | WNOHANG | WNOWAIT | __WALL);
    if (!failed && !stop.si_pid) return;
    const struct machine *machine =
        machine_read_thread((struct register_sets){read_set, tracee}, &tracee->thread);
    tracee->state = machine ? TRACEE_STOPPED : TRACEE_ENDED;
    int signal = stop.si_status & 0xff;
    bool is_event = stop.si_status >> 8, was_stopped_already = is_event && signal != SIGTRAP;
    if (!is_event) tracee->signal = signal;
    if (machine && !was_stopped_already)
        hide_interruption(tracee->id, machine, tracee->thread.registers);
}

/* A thread in an uninterruptible wait may not stop before the deadline. It will still stop before
 * it runs any more of the game's code. */
static void await_stops(struct tracer *tracer) {
    gint64 deadline = g_get_monotonic_time() + STOP_WITHIN_US;
    for (bool waits = true; waits && g_get_monotonic_time() < deadline;) {
        waits = false;
        for (guint i = 0; i < tracer->tracees->len; i++) {
            notice_stop(tracee_at(tracer, i));
            waits |= tracee_at(tracer, i)->state == TRACEE_ASKED;
        }
        if (waits) g_usleep(50);
    }
}

/* A watching tracer attaches even to the threads that it leaves in their waits. Once the main
 * thread is traced, the kernel delivers even the signals that the game ignores, and such a signal
 * could wake a waiting thread. */
static void stop_listed(struct tracer *tracer) {
    for (guint i = 0; tracer->watches && i < tracer->tracees->len; i++)
        if (tracee_at(tracer, i)->state == TRACEE_LEFT) attach(tracer, tracee_at(tracer, i));
    if (tracer->refusal) return;
    for (guint i = 0; i < tracer->tracees->len; i++) {
        struct tracee *tracee = tracee_at(tracer, i);
        notice_stop(tracee);
        if (tracee->state != TRACEE_LEFT || stays_in_wait(tracer, tracee)) continue;
        tracee->thread.register_count = 0;
        if (!attach(tracer, tracee)) continue;
        ptrace(PTRACE_INTERRUPT, tracee->id, 0, 0);
        tracee->state = TRACEE_ASKED;
    }
    await_stops(tracer);
}

/* A thread may start another before it stops, so a watching tracer repeats until it finds no new
 * thread. */
void tracer_stop(struct tracer *tracer) {
    list_threads(tracer);
    do stop_listed(tracer);
    while (!tracer->refusal && tracer->watches && list_threads(tracer));
}

bool tracer_was_outrun(const struct tracer *tracer) {
    for (guint i = 0; i < tracer->tracees->len; i++) {
        const struct tracee *tracee = tracee_at(tracer, i);
        if (tracee->state == TRACEE_LEFT &&
            (!tracee->switches || switches_of(tracee->id) != tracee->switches))
            return true;
    }
    return false;
}

struct run {
    struct tracer *tracer;
    void (*work)(void *context);
    void *context;
    pid_t thread;
};

static void *run_and_release(void *context) {
    struct run *run = context;
    run->thread = gettid();
    run->work(run->context);
    for (guint i = 0; i < run->tracer->tracees->len; i++) {
        struct tracee *tracee = tracee_at(run->tracer, i);
        notice_stop(tracee);
        if (tracee->state == TRACEE_STOPPED)
            ptrace(PTRACE_DETACH, tracee->id, 0, (void *)(uintptr_t)tracee->signal);
    }
    return NULL;
}

/* Tracing runs on its own thread because a thread that never stopped cannot be detached, and is
 * released only when its tracer exits. Signals are blocked so that Ctrl-Z cannot leave the game's
 * threads stopped. */
bool tracer_run(struct tracer *tracer, void (*work)(void *context), void *context) {
    struct run run = {tracer, work, context, 0};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_try_new("tracer", run_and_release, &run, NULL);
    if (thread) g_thread_join(thread);
    /* The kernel releases the threads that never stopped only when the tracer's thread is gone,
     * which is a moment after the join. */
    while (thread && tgkill(getpid(), run.thread, 0) == 0) g_usleep(50);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread;
}

/* Reading a process's memory needs the same permission as tracing it. Nothing is mapped at address
 * 0, so a permitted read fails with EFAULT. */
bool tracing_is_refused(pid_t pid) {
    struct iovec here = {&(char){0}, 1}, there = {NULL, 1};
    return process_vm_readv(pid, &here, 1, &there, 1, 0) < 0 && errno == EPERM;
}
