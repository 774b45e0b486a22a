#include "snapshot/save.h"

#include "format/snapshot.h"
#include "os/files/destination.h"
#include "os/files/proc.h"
#include "os/process/helper.h"
#include "os/thread.h"
#include "snapshot/command.h"
#include "snapshot/plain_dump.h"
#include "snapshot/snapshot.h"
#include "track/core/level.h"
#include "track/threads/safepoint.h"
#include "track/track.h"

#include <unistd.h>

enum { PATH_SHOWN = 500 }; /* so that the reason fits on the line */

struct saving {
    struct save_request *request;
    struct snapshot_job job;
    bool started;
    bool can_be_replaced; /* the snapshot has gone to a regular file */
};

/* Copies all of a file but its last `left_out` bytes. */
static int copy_file(int file, off_t left_out, int output) {
    char buffer[32 * KB];
    off_t end = file_seek(file, 0, SEEK_END);
    if (end < 0) return errno;
    for (off_t at = 0; at < end - left_out;) {
        off_t rest = end - left_out - at;
        ssize_t length = file_read_at(
            file, buffer, rest < (off_t)sizeof buffer ? (size_t)rest : sizeof buffer, at);
        if (length <= 0) return length ? errno : EIO;
        int error = os_write_all(output, buffer, (size_t)length);
        if (error) return error;
        at += length;
    }
    return 0;
}

/* Asks the command for the snapshot's names. Returns a file whose contents replace the snapshot's
 * end marker, or -1. */
static int ask_for_names(int snapshot) {
    int names = file_in_memory();
    struct subcommand_result result;
    if (names >= 0 &&
        command_run((const char *[]){SUBCOMMAND_NAME_SNAPSHOT, NULL}, snapshot, names, &result) ==
            COMMAND_DONE &&
        !result.write_error)
        return names;
    file_close(names);
    return -1;
}

/* `names` may be -1. */
static int copy_snapshot(int snapshot, int names, int output) {
    if (names < 0) return copy_file(snapshot, 0, output);
    return copy_file(snapshot, SNAPSHOT_END_SIZE, output) ?: copy_file(names, 0, output);
}

/* Finding names may take long, and the process may be killed meanwhile. So a regular file is first
 * saved without names, and add_names then replaces it. A pipe can be written only once, so it waits
 * for the names, unless the game has crashed. */
static int write_snapshot(struct saving *saving, int snapshot, const struct destination *to) {
    saving->can_be_replaced = to->temporary[0];
    int names = saving->can_be_replaced || saving->job.note_count ? -1 : ask_for_names(snapshot);
    int error = copy_snapshot(snapshot, names, to->file);
    file_close(names);
    return error;
}

/* Failure leaves the plain snapshot, whose reports find the names in the game's files. */
static void add_names(const char *path, int snapshot) {
    int names = ask_for_names(snapshot);
    struct destination to;
    if (names >= 0 && destination_open(&to, path) == 0)
        destination_close(&to, copy_snapshot(snapshot, names, to.file));
    file_close(names);
}

/* `output` is -1 to count only. */
static int finish_dump(struct save_request *request, int snapshot, int output) {
    const char *subcommand[] = {output < 0 ? SUBCOMMAND_COUNT_LEAKS : SUBCOMMAND_FINISH_DUMP, NULL};
    off_t start = file_seek(output, 0, SEEK_CUR);
    enum command_outcome outcome = command_run(subcommand, snapshot, output, &request->leaks);
    if (outcome == COMMAND_DONE) {
        request->counted = true;
        return (int)request->leaks.write_error;
    }
    if (start >= 0 && file_seek(output, 0, SEEK_CUR) != start) return EIO;
    os_message("%s, so %sno suppressions apply", command_failure_reason(outcome),
               output < 0 ? "" : "the dump has module+offset in place of most lines, and ");
    if (!level_missed_nothing())
        os_message("some blocks since the flag were not tracked, and are missing");
    int error = plain_write_dump(snapshot, output, &request->leaks);
    request->counted = !error;
    return error;
}

static int write_dump(struct saving *saving, int snapshot, const struct destination *to) {
    return finish_dump(saving->request, snapshot, to->file);
}

static int save_to(const char *path, const char *what,
                   int (*write)(struct saving *saving, int snapshot, const struct destination *to),
                   struct saving *saving, int snapshot) {
    struct destination destination;
    int error = destination_open(&destination, path);
    if (!error) error = destination_close(&destination, write(saving, snapshot, &destination));
    if (error)
        os_message(
            "cannot write the %s to %.*s: %s. Any earlier file is intact; choose another path",
            what, (int)strnlen(path, PATH_SHOWN), path, os_error_text(error));
    return error;
}

static void complain_of_snapshot(int error) {
    os_message("cannot take a snapshot, so nothing was written: %s", os_error_text(error));
}

static int write_files(struct saving *saving, int snapshot) {
    struct save_request *request = saving->request;
    int error = 0, dump_error = 0;
    if (request->snapshot_path)
        error = save_to(request->snapshot_path, "snapshot", write_snapshot, saving, snapshot);
    if (request->dump_path)
        dump_error = save_to(request->dump_path, "dump", write_dump, saving, snapshot);
    request->dumped = request->dump_path && !dump_error;
    if (request->count && !request->counted) finish_dump(request, snapshot, -1);
    if (!error && saving->can_be_replaced) add_names(request->snapshot_path, snapshot);
    return error ? error : dump_error;
}

static int save_in_helper(void *context) {
    struct saving *saving = context;
    saving->started = true;
    int snapshot = file_in_memory();
    int error = snapshot < 0 ? errno : snapshot_take(&saving->job, snapshot);
    if (error)
        complain_of_snapshot(error);
    else
        error = write_files(saving, snapshot);
    file_close(snapshot);
    return error;
}

int save_for_job(struct save_request *request, const struct snapshot_job *job) {
    return save_in_helper(&(struct saving){.request = request, .job = *job});
}

/* Vector registers are not recorded, and neither are other threads' registers. */
void save_add_interrupted(struct snapshot_job *job, const struct saved_registers *registers) {
    struct control_thread thread = {
        job->caller, GENERAL_REGISTERS, registers->sp, os_thread_pointer(), {0}};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++) thread.registers[i] = registers->value[i];
    job->threads = ARRAY_OF(struct control_thread);
    array_append(&job->threads, &thread, 1);
    job->threads_unseen = true;
}

static struct saving start_saving(struct save_request *request) {
    return (struct saving){
        .request = request,
        .job = {.game = os_process_id(),
                .game_in_proc = proc_process_id(),
                .flags = request->flags,
                .at_exit = request->at_exit,
                .needs_no_graph = !request->snapshot_path,
                .caller = os_this_thread().thread},
    };
}

static int run_saving(struct saving *saving, const struct saved_registers *registers) {
    int keep = destination_descriptor(saving->request->dump_path);
    if (keep < 0 || keep == STDERR_FILENO)
        keep = destination_descriptor(saving->request->snapshot_path);
    /* Starting a helper takes a lock, which the code that a signal handler interrupted may hold. */
    if (thread_is_interrupted() || !track_open_registry())
        return complain_of_snapshot(EDEADLK), EDEADLK;
    if (registers) save_add_interrupted(&saving->job, registers);
    int error = helper_run(save_in_helper, saving, keep);
    if (error && !saving->started) complain_of_snapshot(error);
    array_release(&saving->job.threads);
    return error;
}

int save_files(struct save_request *request) {
    /* Puts the game's registers on the stack, above `saving`, where the scan will find them. */
    __builtin_unwind_init();
    struct saving saving = start_saving(request);
    saving.job.caller_thread_pointer = os_thread_pointer();
    saving.job.caller_stack_pointer = request->dead_below ?: (uintptr_t)&saving;
    return run_saving(&saving, NULL);
}

int save_files_from(struct save_request *request, const struct saved_registers *registers) {
    struct saving saving = start_saving(request);
    return run_saving(&saving, registers);
}
