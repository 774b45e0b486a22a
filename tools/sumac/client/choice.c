#include "client/choice.h"

#include "client/games.h"
#include "client/request.h"
#include "common/messages.h"
#include "common/proc.h"
#include "outside/core.h"

#include <stdlib.h>

/* Returns 0 if the text is not a pid. */
static pid_t read_pid(const char *text) {
    guint64 pid = 0;
    return g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &pid, NULL) ? (pid_t)pid : 0;
}

/* Whether `pid` is a shell, a wrapper or a part of Steam that has started another process in
 * `pids`. */
static bool is_launcher(pid_t pid, const GArray *pids) {
    static const char *const launchers[] = {
        "sh",     "bash",      "dash",     "zsh",       "timeout", "time", "flock",
        "reaper", "pv-adverb", "pv-bwrap", "srt-bwrap", "bwrap",   NULL,
    };
    g_autofree char *program = proc_read_link(pid, "exe");
    g_autofree char *name = g_path_get_basename(program ? program : "");
    for (guint i = 0; i < pids->len && g_strv_contains(launchers, name); i++) {
        pid_t other = g_array_index(pids, pid_t, i);
        if (other != pid && game_descends_from(other, pid)) return true;
    }
    return false;
}

enum preference { NEVER_TRACKED, ONCE_TRACKED, TRACKED };

/* A game that does not answer counts as tracked, because it may be the game that the user means. */
static enum preference preference_for(pid_t pid) {
    struct control_reply reply;
    if (!request_status(pid, &reply) || reply.level != LEVEL_OFF) return TRACKED;
    return reply.levels_so_far ? ONCE_TRACKED : NEVER_TRACKED;
}

/* Returns the games with the highest preference, leaving out launchers. Sets `best` to that
 * preference. */
static GArray *candidates(enum preference *best) {
    g_autoptr(GArray) pids = games_list();
    GArray *chosen = g_array_new(false, false, sizeof(pid_t));
    *best = NEVER_TRACKED;
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (is_launcher(pid, pids)) continue;
        enum preference preference = pids->len > 1 ? preference_for(pid) : NEVER_TRACKED;
        if (preference > *best) g_array_set_size(chosen, 0);
        if (preference >= *best) g_array_append_val(chosen, pid);
        *best = MAX(*best, preference);
    }
    return chosen;
}

static pid_t only_game(void) {
    enum preference preference;
    g_autoptr(GArray) pids = candidates(&preference);
    if (pids->len == 1) return g_array_index(pids, pid_t, 0);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < pids->len; i++) {
        g_autofree char *command = game_command_line(g_array_index(pids, pid_t, i));
        g_string_append_printf(list, "\n%d  %.60s", g_array_index(pids, pid_t, i), command);
    }
    if (pids->len)
        print_message("%u %sprocesses are running; give the pid of one:%s", pids->len,
                      preference == TRACKED ? "tracked " : "", list->str);
    else
        print_message("no game can be reached. Start one with 'sumac run -- PROGRAM'.\n"
                      "If it has only one thread, add --set control=on, or --track.");
    exit(EXIT_FAILURE);
}

pid_t game_from_operands(int argc, char **argv) {
    if (argc > 2) exit(usage_error("there is one argument too many: '%s'", argv[2]));
    if (argc < 2) return only_game();
    pid_t pid = read_pid(argv[1]);
    if (!pid) exit(usage_error("'%s' is not a pid. 'sumac ps' lists them.", argv[1]));
    return pid;
}

static const char *read_file_to_write(int argc, char **argv) {
    if (argc < 2) exit(usage_error("the name of the file to write is missing"));
    const char *file = argv[argc - 1];
    if (argc == 2 && read_pid(file))
        exit(usage_error("the name of the file to write is missing; for one called %s, write ./%s",
                         file, file));
    if (path_is_core(file))
        exit(usage_error(
            "%s is a core file, and is not replaced; add the name of the file to write", file));
    return file;
}

struct game game_or_core_from_operands(int argc, char **argv, const char **file) {
    if (file) *file = read_file_to_write(argc--, argv);
    if (argc == 2 && !read_pid(argv[1]) && g_file_test(argv[1], G_FILE_TEST_EXISTS))
        return (struct game){.core = argv[1]};
    if (argc == 2 && !read_pid(argv[1]))
        exit(usage_error("'%s' is not a pid or a core file. 'sumac ps' lists the pids.", argv[1]));
    return (struct game){.pid = game_from_operands(argc, argv)};
}
