/* The function that the gdb extension calls; format/control.h has its requests. The game may have
 * been stopped anywhere, so whatever only reads is done in a copy of the process. */
#include "api/mode.h"
#include "control/requests.h"
#include "os/files/file.h"
#include "os/files/proc.h"
#include "os/process/helper.h"
#include "snapshot/snapshot.h"
#include "track/blocks/print.h"
#include "track/core/level.h"
#include "track/threads/safepoint.h"
#include "track/track.h"

enum { TIMEOUT_MS = 60000 };

struct question {
    enum debugger_request request;
    uintptr_t argument;
    int file;
    struct snapshot_job job;
};

static int explain(const struct question *question) {
    struct explanation explanation;
    struct notes_snapshot notes;
    blocks_explain((const void *)question->argument, NULL, &explanation);
    notes_snapshot_start(&notes, question->file);
    notes_snapshot_add(explanation.notes, explanation.count, &notes);
    return notes_snapshot_finish(&notes);
}

static int answer(void *context) {
    struct question *question = context;
    take_over_the_world();
    proc_measure_instead(question->job.game_in_proc);
    if (question->request == DEBUGGER_BLOCK) return explain(question);
    if (question->request == DEBUGGER_DUMP) return snapshot_take(&question->job, question->file);
    return control_write_stats(question->file);
}

static int64_t ask_copy(enum debugger_request request, uintptr_t argument) {
    if (request != DEBUGGER_STATS && !tracker_has_started()) return -ENOTSUP;
    struct question question = {request, argument, file_in_memory(),
                                .job = {.game = os_process_id(),
                                        .game_in_proc = proc_process_id(),
                                        .flags = CONTROL_ONLY_UNFLAGGED}};
    pid_t copy = question.file < 0 ? -1 : helper_start_copy(answer, &question, question.file);
    int error = copy < 0 ? errno : helper_wait_at_most(copy, TIMEOUT_MS);
    if (error) file_close(question.file);
    return error ? -error : question.file;
}

static int64_t flag(void) {
    if (thread_is_interrupted()) return -EDEADLK;
    bool was_off = level_now() == LEVEL_OFF;
    if (was_off) os_measure_tls();
    int error = was_off ? track_set_level(LEVEL_LEAKS) : 0;
    return error ? -error : (int64_t)(2 * track_flag(NULL) + was_off);
}

EXPORT int64_t DEBUGGER_FUNCTION(int version, int request, uintptr_t argument);

int64_t DEBUGGER_FUNCTION(int version, int request, uintptr_t argument) {
    KEEP_ERRNO();
    if (version != CONTROL_VERSION || request < DEBUGGER_BLOCK || request > DEBUGGER_CLOSE)
        return -EPROTO;
    if (LOAD_RELAXED(api_chosen_mode) != MODE_ACTIVE) return -EAGAIN;
    if (request == DEBUGGER_FLAG) return flag();
    if (request == DEBUGGER_CLOSE) return -file_close((int)argument);
    return ask_copy(request, argument);
}
