/* The exporter's part in start-up, fork and exit. */
#include "track/export/export.h"

#include "os/options.h"
#include "track/export/control.h"
#include "track/export/explain.h"
#include "track/export/family.h"
#include "track/export/layout.h"
#include "track/export/proc.h"
#include "track/export/save.h"
#include "track/track.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sumac/extend.h>

void export_start(void) {
    family_start();
}

void export_construct(void) {
    layout_measure_tls();
    family_tell_children();
    if (options.control) control_start();
}

void export_after_fork(void) {
    family_after_fork();
    control_forget();
    if (options.control && options.control_forks) control_start();
}

/* A launcher script relies on the statuses of the tools it runs, and passes on the game's. */
static bool status_reports_leaks(void) {
    static const char *const shells[] = {"sh", "bash", "dash", "zsh"};
    static const char *const system_places[] = {"/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/"};
    if (!options.leak_exit_code || family_is_fork()) return false;
    static char program[PATH_MAX];
    proc_read_link("/proc/thread-self/exe", program, sizeof program);
    const char *slash = strrchr(program, '/');
    for (size_t i = 0; slash && i < COUNT_OF(shells); i++)
        if (!strcmp(slash + 1, shells[i])) return false;
    for (size_t i = 0; !family_is_first() && i < COUNT_OF(system_places); i++)
        if (!strncmp(program, system_places[i], strlen(system_places[i]))) return false;
    return true;
}

static const char *path_for(const char *pattern, char buffer[static PATH_MAX + 1]) {
    if (!*pattern) return NULL;
    struct text path = text_in(buffer, PATH_MAX + 1);
    export_add_path(&path, pattern);
    return buffer;
}

/* A run that cannot be shown to be clean fails too. */
static bool judge_leaks(const struct save_request *request) {
    if (!request->counted) {
        os_message("the leaks could not be counted, so the exit status is %d",
                   options.leak_exit_code);
        return true;
    }
    unsigned long long blocks = request->leaks.blocks, bytes = request->leaks.bytes;
    const char *dump = request->dumped ? request->dump_path : "";
    if (!strcmp(dump, "-")) dump = "standard output";
    if (blocks)
        os_message("%llu unflagged block%s (%llu bytes) left at exit; %s%s", blocks,
                   blocks == 1 ? "" : "s", bytes,
                   *dump ? "see " : "set dump_at_exit=FILE for a list", dump);
    return blocks > 0;
}

/* Whether the run is to fail. */
static bool save_at_exit(void) {
    static char dump_path[PATH_MAX + 1], snapshot_path[PATH_MAX + 1];
    if (!options.track_children && !family_is_first()) return false;
    struct save_request request = {
        .dump_path = path_for(options.dump_at_exit, dump_path),
        .snapshot_path = path_for(options.snapshot_at_exit, snapshot_path),
        .flags = *options.snapshot_at_exit ? CONTROL_SCAN : 0,
        .at_exit = true,
        .count = status_reports_leaks(),
    };
    if (!request.dump_path && !request.snapshot_path && !request.count) return false;
    /* exit would flush it next, and the dump may be going to the same place. */
    fflush_unlocked(stdout);
    export_save(&request);
    return request.count && judge_leaks(&request);
}

static void at_exit(int status, void *unused) {
    (void)unused;
    control_withdraw();
    bool leaked = save_at_exit();
    track_at_exit(); /* after the files are saved, since its checks may abort */
    /* glibc lets a handler call exit again: it carries on, with the new status. */
    if (leaked && status == 0) exit(options.leak_exit_code);
}

/* Destructors are run by one of exit's handlers, and a handler added meanwhile runs after it. */
void export_destruct(void) {
    sumac_begin_internal();
    int refused = on_exit(at_exit, NULL);
    sumac_end_internal();
    if (refused) at_exit(0, NULL);
}
