#include "client/inspect.h"

#include "binary/search.h"
#include "client/games.h"
#include "client/tracer.h"
#include "common/messages.h"
#include "common/proc.h"
#include "outside/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* If a thread was stopped while it was changing the heap, the game runs on for a moment and is
     * stopped again. Each such try pauses the game only while Sumac's tables are read. The last try
     * accepts a busy heap, and the snapshot says so. */
    MOST_TRIES = 20,
    BETWEEN_TRIES_US = 2000,
    /* The copy starts again if a thread that was left in its wait runs meanwhile. The other threads
     * stay stopped, so this limit bounds the pause. After the last copy, a message says that a
     * thread kept running. */
    MOST_COPIES = 6,
};

struct inspection {
    pid_t pid;
    struct question question;
    struct process *process;
    struct moment moment;
    struct game_answer answer;
    GError *error;

    struct tracer *tracer;
    bool is_last_try, tries_again, was_outrun;
};

static void add_thread(struct moment *moment, pid_t id, const struct control_thread *thread) {
    g_array_append_vals(moment->threads, thread, 1);
    g_ptr_array_add(moment->names, proc_name_of(id));
}

static bool ask(struct inspection *inspection, struct question question, GError **error) {
    return process_ask(inspection->process, &inspection->moment, question, &inspection->answer,
                       error);
}

static bool ask_under_debugger(struct inspection *inspection, const char *descriptors) {
    int files[PROCESS_FILES];
    char *rest = (char *)descriptors;
    for (size_t i = 0; i < PROCESS_FILES; i++) files[i] = (int)strtol(rest, &rest, 10);
    int threads = (int)strtol(rest, NULL, 10);
    g_autoptr(GArray) live = proc_threads_of(inspection->pid);
    for (struct control_thread thread; read(threads, &thread, sizeof thread) == sizeof thread;) {
        pid_t id = (pid_t)thread.id;
        thread.id = id_inside(id);
        thread.register_count = MIN(thread.register_count, CONTROL_MAX_REGISTERS);
        add_thread(&inspection->moment, id, &thread);
    }
    inspection->moment.threads_unseen = inspection->moment.threads->len < live->len;
    inspection->process =
        process_new(live->len ? g_array_index(live, pid_t, 0) : inspection->pid, files, false);
    return process_recognise(inspection->process, &inspection->error) &&
           ask(inspection, inspection->question, &inspection->error);
}

static pid_t tracer_of(pid_t pid) {
    g_autoptr(GArray) threads = proc_threads_of(pid);
    pid_t tracer = 0;
    for (guint i = 0; !tracer && i < threads->len; i++)
        tracer = (pid_t)proc_status_number(g_array_index(threads, pid_t, i), "TracerPid");
    return (pid_t)proc_status_number(tracer, "Tgid");
}

static char *advice_on_refusal(pid_t pid) {
    g_autofree char *scope = NULL;
    g_autofree char *memory = g_strdup_printf("/proc/%d/mem", pid);
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    struct stat file;
    pid_t tracer = tracer_of(pid);
    if (tracer) {
        g_autofree char *name = proc_name_of(tracer);
        return g_strdup_printf("%s (process %d) is tracing it already. Detach that, or if it is "
                               "gdb, use Sumac's commands there: see 'help sumac'",
                               name, tracer);
    }
    if (scope && *scope == '3')
        return g_strdup("kernel.yama.ptrace_scope is 3, which forbids ptrace until a reboot");
    if (geteuid() && proc_status_number(pid, "Uid") != geteuid())
        return g_strdup("it belongs to another user. Run this command as that user, or with sudo");
    if (geteuid() && stat(memory, &file) == 0 && file.st_uid != geteuid())
        return g_strdup(
            "it is not dumpable, as after a change of user or PR_SET_DUMPABLE. Run this "
            "command with sudo");
    if (geteuid() && scope && *scope != '0')
        return g_strdup_printf("kernel.yama.ptrace_scope is %c. Run this command with sudo, or "
                               "first run 'sudo sysctl kernel.yama.ptrace_scope=0'",
                               *scope);
    return g_strdup("ptrace is not permitted. Run this command with sudo, and in a container give "
                    "it CAP_SYS_PTRACE");
}

static bool fail_as_refused(struct inspection *inspection) {
    g_autofree char *advice = advice_on_refusal(inspection->pid);
    return fail_with(&inspection->error, "%s.\n%s", advice,
                     game_has_socket(inspection->pid)
                         ? "Or let the game continue, so that it can answer on its socket."
                         : "A game that starts with SUMAC_OPTIONS=control=on has a socket, and "
                           "needs no ptrace.");
}

static bool open_process(struct inspection *inspection) {
    g_autoptr(GArray) threads = proc_threads_of(inspection->pid);
    if (!threads->len) return fail_with(&inspection->error, "it has ended");
    pid_t thread = g_array_index(threads, pid_t, 0);
    int files[PROCESS_FILES];
    for (size_t i = 0; i < PROCESS_FILES; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, process_file_names[i]);
        if ((files[i] = open(path, O_RDONLY | O_CLOEXEC)) >= 0) continue;
        int cause = errno;
        while (i) close(files[--i]);
        if (cause == EACCES || cause == EPERM) return fail_as_refused(inspection);
        return fail_with(&inspection->error, "cannot open %s: %s", path, g_strerror(cause));
    }
    inspection->process = process_new(thread, files, true);
    return process_recognise(inspection->process, &inspection->error);
}

static bool was_outrun(void *tracer) {
    return tracer_was_outrun(tracer);
}

/* Stops the game and copies its memory. This runs on the tracer's thread. It reads the statistics
 * first, because that is quick and shows whether a thread was changing the heap. */
static void stop_and_read(void *context) {
    struct inspection *inspection = context;
    bool copies = inspection->question.kind != ASK_STATS;
    gint64 start = g_get_monotonic_time();
    for (int copy = 1; copy == 1 || (inspection->was_outrun && copy <= MOST_COPIES); copy++) {
        g_clear_error(&inspection->error);
        tracer_stop(inspection->tracer);
        if (inspection->tracer->refusal ||
            !process_refresh(inspection->process, &inspection->error))
            return;
        ask(inspection, (struct question){.kind = ASK_STATS}, copies ? NULL : &inspection->error);
        inspection->tries_again = inspection->answer.was_busy && !inspection->is_last_try;
        if (inspection->tries_again) return;
        if (copies)
            process_copy(inspection->process, copy < MOST_COPIES ? was_outrun : NULL,
                         inspection->tracer);
        inspection->was_outrun = tracer_was_outrun(inspection->tracer);
    }
    inspection->moment.taken_ns = (uint64_t)g_get_real_time() * 1000;
    inspection->moment.pause_ns = (uint64_t)(g_get_monotonic_time() - start) * 1000;
}

static void note_threads(struct moment *moment, const struct tracer *tracer) {
    for (guint i = 0; i < tracer->tracees->len; i++) {
        const struct tracee *tracee = tracee_at(tracer, i);
        if (tracee->state == TRACEE_ENDED) continue;
        moment->threads_unseen |= tracee->state != TRACEE_STOPPED;
        if (tracee->thread.register_count) add_thread(moment, tracee->id, &tracee->thread);
    }
}

static bool try_tracing(struct inspection *inspection, int attempt) {
    g_autoptr(Tracer) tracer = inspection->tracer = tracer_new_watching(inspection->pid);
    inspection->is_last_try = attempt == MOST_TRIES || game_is_stopped(inspection->pid);
    inspection->tries_again = false;
    if (attempt > 1)
        g_usleep(BETWEEN_TRIES_US);
    else if (inspection->question.kind != ASK_STATS &&
             !process_prepare_copy(inspection->process, &inspection->error))
        return false;
    if (!tracer_run(tracer, stop_and_read, inspection))
        return fail_with(&inspection->error, "the command cannot start a thread to trace it");
    if (tracer->refusal) return fail_as_refused(inspection);
    if (inspection->tries_again)
        g_clear_error(&inspection->error);
    else
        note_threads(&inspection->moment, tracer);
    return !inspection->error;
}

/* Nothing is stopped until the process is known to be on this release of Sumac, and no code is run
 * in it. The game is released as soon as its memory has been copied, and the scan works on the
 * copy. ASK_STATS needs no copy, since it reads only Sumac's tables. */
static bool ask_by_tracing(struct inspection *inspection) {
    if (!open_process(inspection)) return false;
    for (int attempt = 1; attempt == 1 || inspection->tries_again; attempt++)
        if (!try_tracing(inspection, attempt)) return false;
    if (inspection->was_outrun)
        print_message(
            "a thread of process %d kept running, because stopping it would have interrupted "
            "its system calls. The blocks that it changed meanwhile may be reported wrongly.",
            inspection->pid);
    return inspection->question.kind == ASK_STATS ||
           ask(inspection, inspection->question, &inspection->error);
}

static struct snapshot *ask_from_outside(pid_t pid, const char *descriptors,
                                         struct question question, struct control_reply *reply,
                                         GError **error) {
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct control_thread));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct inspection inspection = {
        pid, question,
        .moment = {id_inside(pid), threads, names, .taken_ns = (uint64_t)g_get_real_time() * 1000}};
    game_root_set(other_root_of(pid));
    bool answered =
        descriptors ? ask_under_debugger(&inspection, descriptors) : ask_by_tracing(&inspection);
    if (inspection.process) process_free(inspection.process);
    g_auto(GameAnswer) answer = inspection.answer;
    g_autofree char *name = g_strdup_printf("process %d", pid);
    *reply = answer.reply;
    if (answered) return snapshot_of_answer(&answer, name, error);
    g_propagate_prefixed_error(error, inspection.error, "cannot read %s: ", name);
    return NULL;
}

bool inspect(struct game game, struct question question, struct response *response,
             GError **error) {
    const char *descriptors = getenv(DEBUGGER_FILES_VARIABLE);
    if (game.core) {
        response->snapshot = snapshot_ask_core(game.core, question, &response->reply, error);
    } else if (descriptors || question.kind == ASK_BLOCK || game_cannot_answer(game.pid)) {
        response->snapshot =
            ask_from_outside(game.pid, descriptors, question, &response->reply, error);
    } else {
        struct request request = {question.kind == ASK_STATS ? CONTROL_STATS : CONTROL_SNAPSHOT,
                                  .flags = question.flags};
        return request_send(game.pid, request, response, error);
    }
    return response->snapshot;
}
