/* sumac run: replaces this process with the program, with Sumac preloaded. */
#include "commands.h"

#include "commands/server.h"
#include "common/arguments.h"
#include "common/loader_variables.h"
#include "common/messages.h"
#include "format/control.h"
#include "launch/gdb.h"
#include "launch/library.h"
#include "launch/preload.h"
#include "launch/settings.h"
#include "symbols/find_line.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct launch {
    gboolean track, gdb, help;
    struct probes probes;
    char **settings;
    const char *level; /* as given to --track, or NULL */
    char *break_at, *break_size;
    char **command;
};

static void print_help(GOptionContext *context) {
    g_autoptr(GError) error = NULL;
    g_autofree char *usage = g_option_context_get_help(context, true, NULL);
    g_autofree char *options = library_describe_options(&error);
    printf("%sKeys for --set and SUMAC_OPTIONS:\n%s", usage, options ? options : "");
    exit(options ? EXIT_SUCCESS : print_error(error));
}

/* Catches the mistake `--track leaks GAME`, in which "leaks" would be taken for the program. */
static void refuse_level_as_program(char **command) {
    uint32_t level = level_named(command[0]);
    if (level == LEVEL_COUNT || !command[1]) return;
    g_autofree char *program = g_find_program_in_path(command[0]);
    if (!program)
        exit(usage_error("there is no program '%s' on PATH; for that level, write --track=%s",
                         command[0], level_name(level)));
}

static struct launch parse_launch(int argc, char **argv) {
    struct launch launch = {0};
    const GOptionEntry entries[] = {
        {"track", 't', 0, G_OPTION_ARG_NONE, &launch.track,
         "Track from the start; --track=LEVEL chooses sample, leaks or full", NULL},
        {"gpu", 0, 0, G_OPTION_ARG_NONE, &launch.probes.gpu,
         "Also track OpenGL and Vulkan objects, and count frames", NULL},
        {"lua", 0, 0, G_OPTION_ARG_NONE, &launch.probes.lua,
         "Record the script and line of Lua's blocks; this slows scripts down", NULL},
        {"set", 's', 0, G_OPTION_ARG_FILENAME_ARRAY, &launch.settings, "Set one of the keys below",
         "KEY=VALUE"},
        {"break", 'b', 0, G_OPTION_ARG_FILENAME, &launch.break_at,
         "Track, and stop at N, STACK#K, STACK or FILE:LINE", "WHERE"},
        {"break-size", 0, 0, G_OPTION_ARG_FILENAME, &launch.break_size,
         "Warn if the block at the break is not of this size", "BYTES"},
        {"gdb", 0, 0, G_OPTION_ARG_NONE, &launch.gdb,
         "Start the program in gdb, with Sumac's commands", NULL},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &launch.help, "Show this help", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[--] PROGRAM [ARGUMENT]...");
    g_autoptr(GError) error = NULL;
    g_option_context_set_summary(context, "Runs a program on Sumac, with the same pid, streams, "
                                          "signals and exit status as without it.\nWith --track, "
                                          "a crash is explained.");
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_set_strict_posix(context, true);
    g_autofree char **words = g_memdup2(argv, (gsize)argc * sizeof *argv);
    int word_count = argc;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        exit(usage_error("%s", error->message));
    if (launch.help) print_help(context);
    /* --track is declared as a switch, and its level is read here. If the level were an optional
     * argument, GLib would take the program's name for it. */
    for (int i = 1; i <= word_count - argc; i++) {
        if (g_str_has_prefix(words[i], "--track="))
            launch.level = strchr(words[i], '=') + 1;
        else
            refuse_value_of_switch(words[i], entries);
    }
    launch.command = argv + (argc > 1 && !strcmp(argv[1], "--") ? 2 : 1);
    if (launch.command >= argv + argc) exit(usage_error("the program to run is missing"));
    if (launch.track) refuse_level_as_program(launch.command);
    return launch;
}

static bool export_settings(const struct launch *launch, GError **error) {
    g_autoptr(GString) settings = settings_inherit(error);
    if (!settings) return false;
    const char *level = launch->level ?: launch->track || launch->break_at ? "1" : NULL;
    if (!settings_add_if_given(settings, "track", level, error) ||
        !settings_add_if_given(settings, "break", launch->break_at, error) ||
        !settings_add_if_given(settings, "break_size", launch->break_size, error))
        return false;
    for (char **setting = launch->settings; setting && *setting; setting++)
        if (!settings_add(settings, *setting, error)) return false;
    if (settings->len) setenv("SUMAC_OPTIONS", settings->str, true);
    return true;
}

static int exec_program(const struct launch *launch, const struct program *program,
                        const char *preload) {
    g_autofree char *self = own_path();
    setenv("SUMAC_COMMAND", self, false);
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    setenv(CONTROL_RUN_VARIABLE, pid, true);
    setenv("LD_PRELOAD", preload, true);
    execvp(program->path, launch->command);
    if (errno == ENOENT)
        print_message("cannot run %s: the loader that it names is missing. Install glibc for %s.",
                      program->path, machine_name(program->machine));
    else
        print_message("cannot run %s: %s", program->path, g_strerror(errno));
    return EXIT_CANNOT_RUN;
}

/* Everything that can be checked is checked before the program starts. Returns only on failure,
 * with an exit status. */
static int start(const struct launch *launch, struct program *program, GError **error) {
    /* With --gdb, the variables stay hidden from gdb. It starts the game through another `sumac
     * run`, which restores them. */
    if (!launch->gdb) loader_variables_restore();
    if (!export_settings(launch, error)) return EXIT_USAGE;
    int status = program_examine(launch->command[0], program, error);
    if (status) return status;
    g_autofree char *preload = preload_for(program, launch->probes, error);
    if (!preload || (launch->probes.gpu && !vulkan_enable_layer(error))) return EXIT_CANNOT_RUN;
    if (launch->break_at && !program->is_script && !launch->probes.lua)
        warn_if_line_is_missing(program->path, launch->break_at);
    server_start();
    if (launch->gdb) return gdb_run(program, launch->command, launch->probes, error);
    return exec_program(launch, program, preload);
}

int run_command(int argc, char **argv) {
    struct launch launch = parse_launch(argc, argv);
    struct program program = {0};
    g_autoptr(GError) error = NULL;
    int status = start(&launch, &program, &error);
    if (error) print_error(error);
    g_free(program.path);
    g_strfreev(launch.settings);
    g_free(launch.break_at);
    g_free(launch.break_size);
    return status;
}
