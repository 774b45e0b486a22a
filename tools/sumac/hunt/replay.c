#include "hunt/replay.h"

#include "common/proc.h"
#include "common/text.h"
#include "report/describe.h"

#include <stdio.h>
#include <string.h>

struct replay replay_of_process(pid_t pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *here = g_file_read_link("/proc/self/cwd", NULL), *text = NULL;
    struct replay replay = {.directory = proc_read_link(pid, "cwd")};
    if (!g_strcmp0(replay.directory, here)) g_clear_pointer(&replay.directory, g_free);
    gsize size = 0;
    g_file_get_contents(path, &text, &size, NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (gsize at = 0; at < size; at += strlen(text + at) + 1) g_strv_builder_add(words, text + at);
    replay.command = g_strv_builder_end(words);
    return replay;
}

void replay_clear(struct replay *replay) {
    g_free(replay->directory);
    g_strfreev(replay->settings);
    g_strfreev(replay->command);
}

char *shell_word(const char *text) {
    if (g_regex_match_simple("^[A-Za-z0-9_./][A-Za-z0-9_./:,=+-]*\\z|^-[A-Za-z0-9_./:,=+-]*\\z",
                             text, G_REGEX_RAW, 0))
        return g_strdup(text);
    g_autofree char *safe = safe_text(text);
    if (!strcmp(safe, text)) return g_shell_quote(text);
    /* Only $'...' can spell a control character without sending it to the terminal. */
    GString *word = g_string_new("$'");
    for (const char *at = text; *at; at++)
        g_string_append_printf(word, g_ascii_isprint(*at) && !strchr("\\'", *at) ? "%c" : "\\%03o",
                               (unsigned char)*at);
    return g_string_free(g_string_append_c(word, '\''), false);
}

static void print_word(const char *before, const char *text) {
    g_autofree char *word = shell_word(text);
    printf("%s %s", before, word);
}

static void print_run(const struct replay *replay, uint32_t traits, const char *where) {
    fputs("  ", stdout);
    if (replay->directory) print_word("cd", replay->directory);
    printf("%ssumac run --track=leaks%s%s", replay->directory ? " && " : "",
           traits & SNAPSHOT_SEES_GPU ? " --gpu" : "",
           traits & SNAPSHOT_SEES_SCRIPTS ? " --lua" : "");
    for (char **setting = replay->settings; setting && *setting; setting++)
        print_word(" --set", *setting);
    print_word(" --break", where);
    fputs(" --", stdout);
    for (char **word = replay->command; *word; word++) print_word("", *word);
    putchar('\n');
}

void replay_print_breaks(const struct replay *replay, const struct analysis *analysis,
                         const struct group *row, pid_t running) {
    g_autofree char *id = group_id(row);
    if (!id) return;
    /* K counts a stack's allocations from the start of tracking. The running game is already past
     * allocation K, and a game that was tracked late counted differently from a replay. Both cases
     * use the bare STACK. */
    g_autofree char *stack = strchr(id, ':') ? g_strdup(id) : g_strndup(id, strcspn(id, "#"));
    uint32_t traits = analysis->snapshot->process->traits;
    printf("To stop where row %u is allocated, replay the game (add --gdb for a debugger):\n",
           row->rank + 1);
    print_run(replay, traits, traits & SNAPSHOT_STARTED_LATE ? stack : id);
    if (!running) return;
    print_word("or, while it is still running (add --wait to attach a debugger):\n  sumac break",
               stack);
    printf(" %d\n", running);
}
