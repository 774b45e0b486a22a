/* The sumac command: picks a subcommand and runs it. */
#include "commands.h"
#include "common/messages.h"
#include "common/output.h"
#include "format/control.h"
#include "launch/library.h"
#include "outside/question.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void give_up(void) {
    static const char message[] = "sumac: out of memory. Any earlier file is intact; free some "
                                  "memory, or raise the limit on it (ulimit -v)\n";
    output_abandon();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message,
                          void *data) {
    if (strstr(message, "failed to allocate")) give_up();
    g_log_default_handler(domain, level, message, data);
}

/* Handles the aborts that on_glib_error does not see. GLib may have no memory for its message, and
 * some parts of it abort without a message. */
static void on_abort(int number) {
    if (errno == ENOMEM) give_up();
    raise(number);
}

/* GLib aborts when it cannot allocate. This makes the command say why, and exit with 1. */
static void exit_when_out_of_memory(void) {
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
                      on_glib_error, NULL);
    static const int signals[] = {SIGABRT, SIGTRAP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        /* An ignored signal stays ignored, since the program of `sumac run` inherits that. */
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND},
                  NULL);
    }
}

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* NULL if only the library or gdb runs the subcommand */
} subcommands[] = {
    {"hunt", hunt_command, "find a leak: press Enter each time the game is back at the same place"},
    {"run", run_command, "run a program on Sumac"},
    {"ps", ps_command, "list your games that run on Sumac"},
    {"flag", flag_command, "flag every block that exists now, and start tracking if it is off"},
    {"track", track_command, "change the level of tracking: off, sample, leaks or full"},
    {"break", break_command, "set or clear the allocation that a running game stops at"},
    {"set", set_command, "change options in a running game"},
    {"dump", dump_command, "list the blocks made since the flag that are still alive"},
    {"snapshot", snapshot_command,
     "save every live block of a game or a core file, with what holds it"},
    {"report", report_command,
     "rank leaks, or show owners, churn or RSS, from snapshots or a core file"},
    {"compare", compare_command,
     "show which leaks are fixed, and what grew or shrank, between two runs"},
    {"top", top_command, "watch memory, and the sites that take it, live"},
    {"stats", stats_command, "show a game's totals, heaps, tags and flags"},
    {"check", check_command, "look for heap damage now"},
    {"trim", trim_command, "give free memory back to the kernel"},
    {SUBCOMMAND_FINISH_DUMP, finish_dump_command, NULL},
    {SUBCOMMAND_COUNT_LEAKS, finish_dump_command, NULL},
    {SUBCOMMAND_EXPLAIN, explain_command, NULL},
    {SUBCOMMAND_NAME_SNAPSHOT, name_snapshot_command, NULL},
    {SUBCOMMAND_FIND_LINE, find_line_command, NULL},
    {"explain-address", explain_address_command, NULL},
};

static void print_help(FILE *out) {
    fputs("Usage: sumac COMMAND [ARGUMENT]...\n\n"
          "Runs a game on Sumac's heap, and finds what leaks and what owns its "
          "memory.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        if (subcommands[i].summary)
            fprintf(out, "  %-9s %s\n", subcommands[i].name, subcommands[i].summary);
    fputs("\nTo find a leak:\n"
          "  sumac hunt -- ./game\n\n"
          "To see what owns the memory of a running game, with no tracking:\n"
          "  sumac snapshot game.snap && sumac report --view owners game.snap\n\n"
          "'sumac COMMAND --help' says more, and 'sumac run --help' lists the library's options.\n"
          "'sumac --version' shows the version.\n",
          out);
}

static int run_subcommand(int argc, char **argv) {
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
        if (strcmp(argv[0], subcommands[i].name) != 0) continue;
        g_autofree char *name = g_strconcat("sumac ", argv[0], NULL);
        g_set_prgname(name);
        return subcommands[i].run(argc, argv);
    }
    g_set_prgname("sumac");
    return usage_error("there is no command '%s'", argv[0]);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    bool help = !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");
    if (help && argc > 2) return run_subcommand(2, (char *[]){argv[2], "--help", NULL});
    if (help)
        print_help(stdout);
    else if (!strcmp(argv[1], "--version"))
        puts("sumac " SUMAC_BUILD_VERSION);
    else
        return run_subcommand(argc - 1, argv + 1);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    proxy_find = library_find_proxy;
    /* Take only the character set from the locale, so that numbers in files do not depend on it. */
    setlocale(LC_CTYPE, "");
    exit_when_out_of_memory();
    int status = dispatch(argc, argv);
    if (status != EXIT_SUCCESS || (fflush(stdout) == 0 && !ferror(stdout))) return status;
    print_message("cannot write standard output");
    return EXIT_FAILURE;
}
