/* sumac ps, flag, stats, check and trim: each sends a game one request and prints the response. */
#include "commands.h"

#include "client/games.h"
#include "client/request.h"
#include "client/tags.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/progress.h"
#include "common/text.h"
#include "report/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PS_TIMEOUT_MS = 1000, FLAGS_SHOWN = 10 };

static void print_process(pid_t pid) {
    g_auto(Response) response = {0};
    g_autofree char *command = game_command_line(pid);
    struct request request = {.command = CONTROL_STATUS, .timeout_ms = PS_TIMEOUT_MS};
    if (game_is_stopped(pid))
        printf("%7d %13s %13s  %s\n", pid, "stopped", "-", command);
    else if (request_send(pid, request, &response, NULL))
        printf("%7d %13" PRIu64 " %13" PRIu64 "  %s\n", pid, response.reply.allocations,
               response.reply.allocations - response.reply.flag, command);
    else
        printf("%7d %13s %13s  %s\n", pid, "busy", "-", command);
}

int ps_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, NULL, "Lists your processes that Sumac is tracking.", NULL);
    if (argc > 1) return usage_error("there is one argument too many: '%s'", argv[1]);
    g_autoptr(GArray) pids = games_list();
    progress_disable();
    printf("%7s %13s %13s  %s\n", "PID", "ALLOCATIONS", "SINCE-FLAG", "COMMAND");
    for (guint i = 0; i < pids->len; i++) print_process(g_array_index(pids, pid_t, i));
    return EXIT_SUCCESS;
}

/* Sends the request to the game that the operands name, and returns its pid. Exits on failure. */
static pid_t request_or_exit(int argc, char **argv, struct request request,
                             struct response *response) {
    pid_t pid = game_from_operands(argc, argv, NULL);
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
                    "Flags every block that exists now, so that a dump lists only later ones.",
                    entries);
    if (label && strlen(label) >= CONTROL_MAX_LABEL)
        return usage_error("a label can have at most %d bytes", CONTROL_MAX_LABEL - 1);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(
        argc, argv, (struct request){.command = CONTROL_FLAG, .label = label}, &response);
    printf("flagged process %d at allocation %" PRIu64 "\n", pid, response.reply.result);
    return EXIT_SUCCESS;
}

static void print_count(const char *name, uint64_t count) {
    printf("%-22s %14" PRIu64 "\n", name, count);
}

static void print_bytes(const char *name, uint64_t bytes) {
    printf("%-22s %14" PRIu64 "  %9s\n", name, bytes, size_text(bytes).text);
}

static void print_totals(const struct control_reply *reply) {
    const struct control_stats *stats = &reply->stats;
    print_count("allocations", reply->allocations);
    print_count("  since the flag", reply->allocations - reply->flag);
    print_count("live blocks", stats->live_blocks);
    print_bytes("live bytes", stats->live_bytes);
    print_bytes("resident (process)", stats->resident_bytes);
    print_count("heap pages", stats->pages);
    print_bytes("heap mapped", stats->mapped_bytes);
    print_bytes("  in use, with guards", stats->in_use_bytes);
    print_bytes("  quarantined", stats->quarantined_bytes);
    print_bytes("  free, not purged", stats->free_resident_bytes);
    print_bytes("  largest free span", stats->largest_free_bytes);
    print_bytes("  peak in spans", stats->peak_bytes);
    print_bytes("heap metadata", stats->metadata_bytes);
}

static void print_tags(const struct snapshot *summary) {
    g_autoptr(GPtrArray) tags = tags_rows(summary);
    if (tags->len) puts("\n" TAGS_HEADING);
    for (guint i = 0; i < tags->len; i++) puts(tags->pdata[i]);
}

static void print_flags(const struct snapshot *summary) {
    size_t count = summary->flags.count, first = count - MIN(count, FLAGS_SHOWN);
    if (count) printf("\n%14s  %s\n", "FLAG AT", "LABEL");
    if (first) printf("%14s  (%zu earlier)\n", "...", first);
    for (size_t i = first; i < count; i++) {
        g_autofree char *label = safe_text(snapshot_text(summary, summary->flags.at[i].label));
        printf("%14" PRIu64 "  %s\n", summary->flags.at[i].number, *label ? label : "-");
    }
}

int stats_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]", "Shows a game's heap totals, tags and flags.", NULL);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(argc, argv, (struct request){.command = CONTROL_STATS}, &response);
    g_autofree char *command = game_command_line(pid);
    printf("process %d: %s\n\n", pid, command);
    print_totals(&response.reply);
    print_tags(response.snapshot);
    print_flags(response.snapshot);
    return EXIT_SUCCESS;
}

int check_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]",
                    "Verifies every block's guards, the quarantine and the heap's structure. The "
                    "game carries on\nwhatever is found; the exit status is 1 if anything is.",
                    NULL);
    g_auto(Response) response = {0};
    pid_t pid = request_or_exit(argc, argv, (struct request){.command = CONTROL_CHECK}, &response);
    uint64_t errors = response.reply.result;
    if (!errors) {
        printf("the heap of process %d is sound\n", pid);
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
