/* sumac set and sumac break: each changes options in a running game. */
#include "commands.h"

#include "client/choice.h"
#include "client/request.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/proc.h"
#include "common/text.h"
#include "launch/settings.h"
#include "symbols/find_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Exits on failure. */
static struct control_reply send_settings(pid_t pid, const GString *settings) {
    if (settings->len >= sizeof(struct control_settings))
        exit(usage_error("the settings are too long for one request; give fewer at a time"));
    g_autoptr(GError) error = NULL;
    struct response response = {0};
    if (!request_send(pid, (struct request){.command = CONTROL_SET, .settings = settings->str},
                      &response, &error))
        exit(print_error(error));
    return response.reply;
}

static void mention_level(const struct control_reply *reply) {
    if (reply->level == reply->level_before) return;
    printf("tracking was %s, and is now %s%s\n", level_name(reply->level_before),
           level_name(reply->level),
           reply->level > reply->level_before
               ? "; that applies to the blocks that are made from now on"
               : "");
}

int set_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "KEY=VALUE... [PID]",
                    "Changes options in a running game. If one is refused, none changes.\n"
                    "An option that "
                    "needs a level of tracking starts it. 'sumac run --help' lists the keys.",
                    NULL);
    g_autoptr(GString) settings = g_string_new(NULL);
    int count = 0;
    g_autoptr(GError) error = NULL;
    while (count + 1 < argc && strchr(argv[count + 1], '='))
        if (!settings_add(settings, argv[++count], &error))
            return usage_error("%s", error->message);
    if (!count) return usage_error("the setting is missing: give KEY=VALUE, such as on_error=log");
    pid_t pid = game_from_operands(argc - count, argv + count);
    struct control_reply reply = send_settings(pid, settings);
    g_autofree char *shown = safe_text(settings->str);
    printf("process %d now has %s\n", pid, shown);
    mention_level(&reply);
    return EXIT_SUCCESS;
}

/* True for N and STACK#K. A word of 16 digits is a STACK, not a number. */
static bool names_one_allocation(const char *where) {
    return !strchr(where, ':') && (strchr(where, '#') || strlen(where) < 16);
}

static void advise(pid_t pid, const char *where, const struct control_reply *reply) {
    g_autofree char *program = proc_read_link(pid, "exe");
    if (program) warn_if_line_is_missing(program, where);
    if (names_one_allocation(where) && !reply_counts_every_block(reply))
        print_message(
            "this game has not been tracked from its start, so it numbers its blocks "
            "differently from a run that was. A STACK or a FILE:LINE means the same in both.");
}

int break_command(int argc, char **argv) {
    g_autofree char *size = NULL;
    gboolean waits = false;
    const GOptionEntry entries[] = {
        {"wait", 'w', 0, G_OPTION_ARG_NONE, &waits, "At the break, wait for a debugger to attach",
         NULL},
        {"size", 0, 0, G_OPTION_ARG_FILENAME, &size,
         "Warn if the block at the break is not of this size", "BYTES"},
        {0},
    };
    parse_arguments(&argc, &argv, "WHERE|off [PID]",
                    "Sets or clears the break in a running game, and starts tracking if need be.\n"
                    "WHERE is an allocation number, STACK#K, STACK or FILE:LINE.",
                    entries);
    if (argc < 2)
        return usage_error("the place is missing: give N, STACK#K, STACK, FILE:LINE or off");
    const char *where = argv[1];
    bool clears = !g_ascii_strcasecmp(where, "off") || !strcmp(where, "0");
    g_autoptr(GString) settings = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (!settings_add_if_given(settings, "break", where, &error) ||
        !settings_add_if_given(settings, "break_size", size, &error) ||
        !settings_add_if_given(settings, "break_wait", waits ? "on" : NULL, &error))
        return usage_error("%s", error->message);
    pid_t pid = game_from_operands(argc - 1, argv + 1);
    struct control_reply reply = send_settings(pid, settings);
    if (clears) return printf("process %d has no break now\n", pid), EXIT_SUCCESS;

    g_autofree char *shown = safe_text(where);
    printf("process %d will break at %s\n", pid, shown);
    mention_level(&reply);
    if (!waits)
        printf("It prints the stack on its standard error. To stop there, run 'gdb -p %d' and "
               "continue.\n",
               pid);
    fflush(stdout);
    advise(pid, where, &reply);
    return EXIT_SUCCESS;
}
