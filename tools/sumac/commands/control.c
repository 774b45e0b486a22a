/* sumac ps, flag, track, check and trim: each sends a game one request and prints the
 * response. */
#include "commands.h"

#include "client/choice.h"
#include "client/games.h"
#include "client/request.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "report/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void print_process(pid_t pid) {
    struct control_reply reply;
    g_autofree char *command = game_command_line(pid);
    if (request_status(pid, &reply))
        printf("%7d %13" PRIu64 " %13" PRIu64 " %8s  %s\n", pid, reply.allocations,
               reply.allocations - reply.flag, level_name(reply.level), command);
    else
        printf("%7d %13s %13s %8s  %s\n", pid, game_is_stopped(pid) ? "stopped" : "busy", "-", "-",
               command);
}

int ps_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, NULL,
                    "Lists your processes that run on Sumac and can be reached.", NULL);
    if (argc > 1) return usage_error("there is one argument too many: '%s'", argv[1]);
    g_autoptr(GArray) pids = games_list();
    progress_disable();
    printf("%7s %13s %13s %8s  %s\n", "PID", "ALLOCATIONS", "SINCE-FLAG", "TRACKING", "COMMAND");
    for (guint i = 0; i < pids->len; i++) print_process(g_array_index(pids, pid_t, i));
    return EXIT_SUCCESS;
}

/* Sends the request to the game that the operands name, and returns its pid. Exits on failure. */
static pid_t request_or_exit(int argc, char **argv, struct request request,
                             struct response *response) {
    pid_t pid = game_from_operands(argc, argv);
    g_autoptr(GError) error = NULL;
    if (!request_send(pid, request, response, &error)) exit(print_error(error));
    return pid;
}

int flag_command(int argc, char **argv) {
    g_autofree char *label = NULL;
    const GOptionEntry entries[] = {
        {"label", 'l', 0, G_OPTION_ARG_FILENAME, &label, "Name the flag, for 'sumac report'",
         "TEXT"},
        {0},
    };
    parse_arguments(&argc, &argv, "[PID]",
                    "Flags every block that exists now, so that a dump lists only later ones.\nIf "
                    "tracking is off, this starts it at the level 'leaks'.",
                    entries);
    if (label && strlen(label) >= CONTROL_MAX_LABEL)
        return usage_error("a label can have at most %d bytes", CONTROL_MAX_LABEL - 1);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(
        argc, argv, (struct request){.command = CONTROL_FLAG, .label = label}, &response);
    printf("flagged process %d at allocation %" PRIu64 "\n", pid, response.reply.result);
    if (response.reply.level_before == LEVEL_OFF)
        print_message("tracking is now on, at the level '%s'; older blocks have no sites",
                      level_name(response.reply.level));
    return EXIT_SUCCESS;
}

int track_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "LEVEL [PID]",
                    "Changes the level of tracking in a running game:\n"
                    "  off     statistics only, at full speed\n"
                    "  sample  estimates by site, cheap enough to ship\n"
                    "  leaks   every block, with its stack and id\n"
                    "  full    the same as leaks, plus checks for heap errors",
                    NULL);
    if (argc < 2) return usage_error("the level is missing: give off, sample, leaks or full");
    uint32_t level = g_ascii_strcasecmp(argv[1], "on") ? level_named(argv[1]) : LEVEL_FULL;
    struct request request = {.command = CONTROL_TRACK, .flags = level};
    if (request.flags == LEVEL_COUNT)
        return usage_error("'%s' is not a level: give off, sample, leaks or full", argv[1]);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(argc - 1, argv + 1, request, &response);
    printf("tracking in process %d was %s, and is now %s\n", pid,
           level_name(response.reply.level_before), level_name(response.reply.level));
    return EXIT_SUCCESS;
}

int check_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]",
                    "Verifies every block's guards, the quarantine and the heap's structure. The "
                    "game keeps running.\nThe exit status is 1 if any damage is found.",
                    NULL);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(argc, argv, (struct request){.command = CONTROL_CHECK}, &response);
    uint64_t errors = response.reply.result;
    if (!errors) {
        printf("the heap of process %d is sound\n", pid);
        if (response.reply.started_late || response.reply.levels_so_far != 1 << LEVEL_FULL)
            puts("only blocks made at the level 'full' have guards, so overruns of other blocks "
                 "go unseen");
        return EXIT_SUCCESS;
    }
    notes_print(response.snapshot, stdout);
    printf("the heap of process %d has %" PRIu64 " error%s\n", pid, errors, plural(errors));
    return EXIT_FAILURE;
}

int trim_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]",
                    "Empties the quarantine and gives a game's free memory back to the kernel.",
                    NULL);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(argc, argv, (struct request){.command = CONTROL_TRIM}, &response);
    printf("process %d gave back %s\n", pid, size_text(response.reply.result).text);
    return EXIT_SUCCESS;
}
