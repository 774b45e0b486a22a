#include "api/exit.h"

#include "api/crash.h"
#include "config/options.h"
#include "config/process_tree.h"
#include "control/control.h"
#include "format/control.h"
#include "os/files/proc.h"
#include "os/process/environment.h"
#include "os/process/exit.h"
#include "os/signals/actions.h"
#include "snapshot/save.h"
#include "track/threads/scope.h"
#include "track/track.h"

#include <limits.h>
#include <string.h>

/* False in shells and the system's tools: a launcher script relies on the statuses of the tools
 * that it runs, and passes on the game's. `may_be_tool` lets a system tool be the game. */
static bool status_is_the_games(bool may_be_tool) {
    static const char *const shells[] = {"sh", "bash", "dash", "zsh"};
    static const char *const system_places[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"};
    if (process_is_fork()) return false;
    static char program[PATH_MAX];
    proc_program_path(program, sizeof program);
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (!strcmp(text_base_name(program), shells[i])) return false;
    for (size_t i = 0; !may_be_tool && i < COUNT_OF(system_places); i++)
        if (text_starts_with(program, system_places[i])) return false;
    return true;
}

static const char *path_for(const char *pattern, char buffer[static PATH_MAX + 1]) {
    if (!*pattern) return NULL;
    struct text path = text_in(buffer, PATH_MAX + 1);
    process_add_output_path(&path, pattern);
    return buffer;
}

/* A run that cannot be shown to be clean fails too. */
static bool judge_leaks(const struct save_request *request) {
    if (!request->counted) {
        os_message("the leaks could not be counted, so the exit status is %d",
                   options.leak_exit_code);
        return true;
    }
    if (!request->leaks.blocks && !level_missed_nothing()) {
        os_message(
            "some blocks since the flag were not tracked, so leaks cannot be ruled out and the "
            "exit status is %d. Use track=leaks",
            options.leak_exit_code);
        return true;
    }
    unsigned long long blocks = request->leaks.blocks, bytes = request->leaks.bytes;
    const char *dump = request->dumped ? request->dump_path : "";
    if (!strcmp(dump, "-")) dump = "standard output";
    if (blocks)
        os_message("%llu %s block%s (%llu bytes) left at exit; %s%s", blocks,
                   options.leak_check == LEAK_CHECK_LOST ? "lost" : "unflagged",
                   blocks == 1 ? "" : "s", bytes,
                   *dump ? "see " : "set dump_at_exit=FILE for a list", dump);
    return blocks > 0;
}

/* Whether the run is to fail. */
static bool save_at_exit(bool can_stop) {
    static char dump_path[PATH_MAX + 1], snapshot_path[PATH_MAX + 1];
    if (!options.track_children && !process_is_first()) return false;
    struct save_request request = {
        .dump_path = path_for(options.dump_at_exit, dump_path),
        .snapshot_path = path_for(options.snapshot_at_exit, snapshot_path),
        .flags =
            *options.snapshot_at_exit || options.leak_check == LEAK_CHECK_LOST ? CONTROL_SCAN : 0,
        .at_exit = true,
        .count = options.leak_exit_code && status_is_the_games(process_is_first()),
    };
    if (!request.dump_path && !request.snapshot_path && !request.count) return false;
    /* exit would flush it next, and the dump may be going to the same place. */
    os_flush_stdout();
    if (can_stop) save_files(&request);
    return request.count && judge_leaks(&request);
}

static bool was_started_by_command(void) {
    char digits[sizeof "2147483647"];
    struct text pid = text_in(digits, sizeof digits);
    return os_environment(CONTROL_RUN_VARIABLE, &pid) &&
           text_number(digits, 10, NULL) == (uint64_t)os_process_id();
}

void exit_note_status(int status) {
    crash_before_exit();
    if (status & 0xff && signals_are_watched_here() &&
        status_is_the_games(was_started_by_command()))
        crash_mention_fills();
}

/* A game may exit while its collector has other threads stopped, and those never go on. */
static bool can_stop_the_world(void) {
    enum { ATTEMPTS = 12 };                   /* about two seconds */
    if (thread_is_interrupted()) return true; /* each caller has its own message for that */
    if (stop_the_world_in(ATTEMPTS)) return resume_the_world(), true;
    os_message("a thread is stopped inside Sumac, so the heap is neither checked nor saved at "
               "exit. Let the game's threads go on before it exits");
    return false;
}

static void at_exit(int status, void *unused) {
    (void)unused;
    exit_note_status(status);
    control_withdraw();
    if (!tracker_has_started()) return;
    bool can_stop = can_stop_the_world(), leaked = save_at_exit(can_stop);
    track_at_exit(can_stop); /* after the files are saved, since its checks may abort */
    if (leaked && status == 0) os_change_exit_status(options.leak_exit_code);
}

void exit_schedule_report(void) {
    KEEP_SCOPES();
    scopes.internal++;
    os_at_exit(at_exit);
}
