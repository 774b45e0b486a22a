#include "client/registers.h"

#include "client/namespaces.h"
#include "client/waits.h"
#include "format/control.h"

#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    STOP_WITHIN_US = CONTROL_REGISTERS_WITHIN_MS * 1000 / 2,
    COPY_WITHIN_MS = 5000,
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
};

/* Indexes of registers in NT_PRSTATUS. The size of that set identifies the architecture. */
static const struct machine {
    size_t size, word_size;
    int stack_pointer;
    int call, result, close_call; /* system call number (-1: unknown), its result, close() */
    int vector_set;
} machines[] = {
    {216, 8, 19, 15, 10, 3, NT_X86_XSTATE}, /* x86-64 */
    {68, 4, 15, 11, 6, 6, NT_X86_XSTATE},   /* i386 */
    {272, 8, 31, -1, 0, 0, NT_FPREGSET},    /* AArch64 */
};
enum { X86_64, I386, AARCH64 };
enum { X86_64_FS_BASE = 21, I386_GS = 10 };

struct tracee {
    pid_t id, inner_id; /* here, and as the game knows it */
    bool stopped;
    int signal; /* a signal that the stop intercepted, to deliver on detaching */
};

struct session {
    pid_t pid, control_thread;
    int game;
    GArray *tracees;
    bool has_own_ids;
    struct control_thread last; /* with the arguments of the calls that are left waiting */
};

static size_t read_set(pid_t id, int set, void *into, size_t size) {
    struct iovec place = {into, size};
    return ptrace(PTRACE_GETREGSET, id, (void *)(uintptr_t)set, &place) == 0 ? place.iov_len : 0;
}

static int64_t word_at(const struct machine *machine, const void *registers, int index) {
    return machine->word_size == 8 ? ((const int64_t *)registers)[index]
                                   : ((const int32_t *)registers)[index];
}

static uint64_t address_at(const struct machine *machine, const void *registers, int index) {
    int64_t word = word_at(machine, registers, index);
    return machine->word_size == 8 ? (uint64_t)word : (uint32_t)word;
}

static uint64_t thread_pointer_of(pid_t id, const struct machine *machine, const void *registers) {
    if (machine == &machines[X86_64]) return address_at(machine, registers, X86_64_FS_BASE);
    if (machine == &machines[AARCH64]) {
        uint64_t pointer = 0;
        read_set(id, NT_ARM_TLS, &pointer, sizeof pointer);
        return pointer;
    }
    struct {
        uint32_t entry, base, limit, flags;
    } segments[3] = {0};
    read_set(id, NT_386_TLS, segments, sizeof segments);
    for (size_t i = 0; i < G_N_ELEMENTS(segments); i++)
        if (segments[i].entry == address_at(machine, registers, I386_GS) >> 3)
            return segments[i].base;
    return 0;
}

/* A ptrace stop makes a few system calls, such as epoll_wait, fail with EINTR although no handler
 * ran. Changing the result makes the kernel restart them. No time is lost: a call that was stopped
 * has no timeout, or began only just now. close is left alone, since it has already released its
 * descriptor. */
static void hide_interruption(pid_t id, const struct machine *machine, void *registers) {
    if (machine->call < 0 || word_at(machine, registers, machine->result) != -EINTR) return;
    int64_t call = word_at(machine, registers, machine->call), restart = -RESTART_UNLESS_HANDLED;
    if (call < 0 || call == machine->close_call) return;
    memcpy((char *)registers + machine->result * machine->word_size, &restart, machine->word_size);
    ptrace(PTRACE_SETREGSET, id, (void *)NT_PRSTATUS, &(struct iovec){registers, machine->size});
}

static bool read_registers(const struct tracee *tracee, struct control_thread *thread) {
    pid_t id = tracee->id;
    *thread = (struct control_thread){.id = tracee->inner_id};
    size_t size = read_set(id, NT_PRSTATUS, thread->registers, sizeof thread->registers);
    const struct machine *machine = machines;
    while (machine < machines + G_N_ELEMENTS(machines) && machine->size != size) machine++;
    if (machine == machines + G_N_ELEMENTS(machines)) return false;
    thread->stack_pointer = address_at(machine, thread->registers, machine->stack_pointer);
    thread->thread_pointer = thread_pointer_of(id, machine, thread->registers);
    hide_interruption(id, machine, thread->registers);

    size_t general = (size + 7) / 8, room = sizeof thread->registers - 8 * general;
    size_t vectors = read_set(id, machine->vector_set, thread->registers + general, room);
    if (!vectors) vectors = read_set(id, NT_FPREGSET, thread->registers + general, room);
    thread->register_count = general + vectors / 8;
    return true;
}

static bool leave_if_waiting(struct session *session, pid_t id) {
    uint64_t arguments[WAIT_ARGUMENTS];
    if (!stop_would_disturb(session->pid, id, arguments)) return false;
    struct control_thread *last = &session->last;
    for (size_t i = 0; i < WAIT_ARGUMENTS && last->register_count < CONTROL_MAX_REGISTERS; i++)
        if (arguments[i] > UINT16_MAX) /* nothing is mapped below that */
            last->registers[last->register_count++] = arguments[i];
    return true;
}

static void interrupt_all(struct session *session) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", session->pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && (name = g_dir_read_name(threads));) {
        struct tracee tracee = {.id = (pid_t)strtol(name, NULL, 10)};
        tracee.inner_id = session->has_own_ids ? id_inside(tracee.id) : tracee.id;
        if (tracee.inner_id == session->control_thread || leave_if_waiting(session, tracee.id) ||
            ptrace(PTRACE_SEIZE, tracee.id, 0, 0) != 0)
            continue;
        ptrace(PTRACE_INTERRUPT, tracee.id, 0, 0);
        g_array_append_val(session->tracees, tracee);
    }
}

/* A thread in an uninterruptible wait may not stop in time. */
static bool await_stop(struct tracee *tracee, gint64 deadline) {
    int status;
    pid_t found;
    while (!(found = waitpid(tracee->id, &status, __WALL | WNOHANG)) &&
           g_get_monotonic_time() < deadline)
        g_usleep(50);
    tracee->stopped = found > 0 && WIFSTOPPED(status);
    if (tracee->stopped && status >> 16 == 0) tracee->signal = WSTOPSIG(status);
    return tracee->stopped;
}

static bool send_thread(int game, const struct control_thread *thread) {
    struct pollfd socket = {.fd = game, .events = POLLIN | POLLOUT};
    /* A packet from the game means that it has stopped waiting. */
    return poll(&socket, 1, CONTROL_REGISTERS_WITHIN_MS) > 0 && socket.revents == POLLOUT &&
           send(game, thread, sizeof *thread, MSG_NOSIGNAL) > 0;
}

static void *trace(void *context) {
    struct session *session = context;
    interrupt_all(session);
    struct tracee *tracees = (struct tracee *)session->tracees->data;
    gint64 deadline = g_get_monotonic_time() + STOP_WITHIN_US;
    struct control_thread thread;
    bool delivered = true;
    for (guint i = 0; i < session->tracees->len; i++)
        if (await_stop(&tracees[i], deadline) && read_registers(&tracees[i], &thread))
            delivered = delivered && send_thread(session->game, &thread);
    if (delivered && send_thread(session->game, &session->last))
        poll(&(struct pollfd){.fd = session->game, .events = POLLIN}, 1, COPY_WITHIN_MS);
    for (guint i = 0; i < session->tracees->len; i++)
        if (tracees[i].stopped)
            ptrace(PTRACE_DETACH, tracees[i].id, 0, (void *)(uintptr_t)tracees[i].signal);
    return NULL;
}

/* Reading its memory needs the same permission. Nothing is mapped at address 0. */
bool tracing_is_refused(pid_t pid) {
    struct iovec here = {&(char){0}, 1}, there = {NULL, 1};
    return process_vm_readv(pid, &here, 1, &there, 1, 0) < 0 && errno == EPERM;
}

/* Tracing runs on its own thread because a thread that never stopped cannot be detached, and is
 * released only when its tracer exits. Signals are blocked so that Ctrl-Z cannot leave the game's
 * threads stopped. */
void send_registers(pid_t pid, pid_t control_thread, int game) {
    g_autoptr(GArray) tracees = g_array_new(false, false, sizeof(struct tracee));
    struct session session = {pid, control_thread, game, tracees, id_inside(pid) != pid, {0}};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *tracer = g_thread_try_new("tracer", trace, &session, NULL);
    if (tracer)
        g_thread_join(tracer);
    else
        send_thread(game, &(struct control_thread){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
