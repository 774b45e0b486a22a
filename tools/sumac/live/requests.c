/* The subcommands that ask a game one thing and print the answer. */
#include "live/ask.h"
#include "live/games.h"
#include "live/live.h"
#include "live/notes.h"
#include "live/tags.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { PS_WITHIN_MS = 1000, FLAGS_SHOWN = 10 };

static void print_process(pid_t pid) {
    g_auto(Answer) answer = {0};
    g_autofree char *command = game_command_line(pid);
    struct question question = {.command = CONTROL_STATUS, .within_ms = PS_WITHIN_MS};
    if (game_is_stopped(pid))
        printf("%7d %13s %13s  %s\n", pid, "stopped", "-", command);
    else if (ask(pid, question, &answer, NULL))
        printf("%7d %13" PRIu64 " %13" PRIu64 "  %s\n", pid, answer.reply.allocations,
               answer.reply.allocations - answer.reply.flag, command);
    else
        printf("%7d %13s %13s  %s\n", pid, "busy", "-", command);
}

int ps_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, NULL, "Lists your processes that Sumac is tracking.", NULL);
    if (argc > 1) return complain_of_usage("there is one argument too many: '%s'", argv[1]);
    g_autoptr(GArray) pids = games_list();
    progress_disable();
    printf("%7s %13s %13s  %s\n", "PID", "ALLOCATIONS", "SINCE-FLAG", "COMMAND");
    for (guint i = 0; i < pids->len; i++) print_process(g_array_index(pids, pid_t, i));
    return EXIT_SUCCESS;
}

/* Exits if there is no answer. Returns the pid. */
static pid_t ask_or_exit(int argc, char **argv, struct question question, struct answer *answer) {
    pid_t pid = game_from_operands(argc, argv, NULL);
    g_autoptr(GError) error = NULL;
    if (!ask(pid, question, answer, &error)) exit(complain_of(error));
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
        return complain_of_usage("a label can have at most %d bytes", CONTROL_MAX_LABEL - 1);
    g_auto(Answer) answer = {0};
    pid_t pid = ask_or_exit(argc, argv, (struct question){.command = CONTROL_FLAG, .label = label},
                            &answer);
    printf("flagged process %d at allocation %" PRIu64 "\n", pid, answer.reply.result);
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
    g_auto(Answer) answer = {0};
    pid_t pid = ask_or_exit(argc, argv, (struct question){.command = CONTROL_STATS}, &answer);
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) summary = snapshot_open(answer.path, &error);
    if (!summary) return complain_of(error);
    g_autofree char *command = game_command_line(pid);
    printf("process %d: %s\n\n", pid, command);
    print_totals(&answer.reply);
    print_tags(summary);
    print_flags(summary);
    return EXIT_SUCCESS;
}

int check_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]",
                    "Verifies every block's guards, the quarantine and the heap's structure. The "
                    "game carries on\nwhatever is found; the exit status is 1 if anything is.",
                    NULL);
    g_auto(Answer) answer = {0};
    pid_t pid = ask_or_exit(argc, argv, (struct question){.command = CONTROL_CHECK}, &answer);
    uint64_t faults = answer.reply.result;
    if (!faults) {
        printf("the heap of process %d is sound\n", pid);
        return EXIT_SUCCESS;
    }
    g_autoptr(GError) error = NULL;
    if (!notes_print(answer.path, stdout, &error)) return complain_of(error);
    printf("the heap of process %d has %" PRIu64 " fault%s\n", pid, faults, plural(faults));
    return EXIT_FAILURE;
}

int trim_command(int argc, char **argv) {
    parse_arguments(&argc, &argv, "[PID]",
                    "Empties the quarantine and gives a game's free memory back to the kernel.",
                    NULL);
    g_auto(Answer) answer = {0};
    pid_t pid = ask_or_exit(argc, argv, (struct question){.command = CONTROL_TRIM}, &answer);
    printf("process %d gave back %s\n", pid, size_text(answer.reply.result).text);
    return EXIT_SUCCESS;
}
