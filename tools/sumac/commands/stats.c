/* sumac stats: a game's totals, heaps, tags and flags, as text or JSON. */
#include "commands.h"

#include "client/choice.h"
#include "commands/tables.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "common/text.h"
#include "report/formats/json.h"
#include "report/formats/json_writer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FLAGS_SHOWN = 10, HEAPS_SHOWN = 20 };

static void print_count(const char *name, uint64_t count) {
    printf("%-22s %14" PRIu64 "\n", name, count);
}

static void print_bytes(const char *name, uint64_t bytes) {
    printf("%-22s %14" PRIu64 "  %9s\n", name, bytes, size_text(bytes).text);
}

static void print_totals(const struct control_reply *reply) {
    const struct control_stats *stats = &reply->stats;
    printf("%-22s %14s\n", "tracking", level_name(reply->level));
    if (reply->levels_so_far) {
        bool is_whole = reply_counts_every_block(reply);
        print_count("allocations", reply->allocations);
        print_count("  since the flag", reply->allocations - reply->flag);
        print_count(is_whole ? "live blocks" : "live blocks, tracked", stats->live_blocks);
        print_bytes(is_whole ? "live bytes" : "live bytes, tracked", stats->live_bytes);
    }
    if (stats->gpu_objects) {
        print_count("GPU objects", stats->gpu_objects);
        print_bytes("GPU bytes", stats->gpu_bytes);
    }
    if (stats->resident_bytes) print_bytes("resident (process)", stats->resident_bytes);
    print_count("heap pages", stats->pages);
    print_bytes("heap mapped", stats->mapped_bytes);
    print_bytes(reply->levels_so_far ? "  in use, with guards" : "  in use", stats->in_use_bytes);
    print_bytes("  quarantined", stats->quarantined_bytes);
    print_bytes("  free, not purged", stats->free_resident_bytes);
    print_bytes("  largest free span", stats->largest_free_bytes);
    print_bytes("  peak in spans", stats->peak_bytes);
    print_bytes("heap metadata", stats->metadata_bytes);
}

static void print_table(const char *heading, const GPtrArray *rows) {
    if (rows->len) printf("\n%s\n", heading);
    for (guint i = 0; i < rows->len; i++) puts(rows->pdata[i]);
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

static void print_stats(const struct control_reply *reply, const struct snapshot *summary) {
    g_autoptr(GPtrArray) heaps = heaps_rows(summary, HEAPS_SHOWN);
    g_autoptr(GPtrArray) tags = tags_rows(summary);
    print_totals(reply);
    print_table(HEAPS_HEADING, heaps);
    print_table(TAGS_HEADING, tags);
    print_flags(summary);
}

static void add_totals(GString *out, const struct control_reply *reply) {
    const struct control_stats *stats = &reply->stats;
    json_token(out, "totals", "{");
    json_count(out, "allocations", reply->allocations);
    json_count(out, "allocations_since_flag", reply->allocations - reply->flag);
    json_count(out, "tracked_blocks", stats->live_blocks);
    json_count(out, "tracked_bytes", stats->live_bytes);
    json_count(out, "gpu_objects", stats->gpu_objects);
    json_count(out, "gpu_bytes", stats->gpu_bytes);
    json_count(out, "resident_bytes", stats->resident_bytes);
    json_count(out, "pages", stats->pages);
    json_count(out, "mapped_bytes", stats->mapped_bytes);
    json_count(out, "in_use_bytes", stats->in_use_bytes);
    json_count(out, "quarantined_bytes", stats->quarantined_bytes);
    json_count(out, "free_resident_bytes", stats->free_resident_bytes);
    json_count(out, "largest_free_bytes", stats->largest_free_bytes);
    json_count(out, "peak_span_bytes", stats->peak_bytes);
    json_count(out, "metadata_bytes", stats->metadata_bytes);
    g_string_append_c(out, '}');
}

static void print_json(pid_t pid, const struct control_reply *reply,
                       const struct snapshot *summary) {
    g_autoptr(GString) out = g_string_new("{");
    json_text(out, "format", "sumac-stats");
    json_unsigned(out, "version", 1);
    json_signed(out, "pid", pid);
    json_text(out, "command_line", snapshot_text(summary, summary->process->command_line));
    json_text(out, "tracking", level_name(reply->level));
    add_totals(out, reply);
    json_add_flags_tags_and_heaps(out, summary);
    printf("%s}\n", out->str);
}

int stats_command(int argc, char **argv) {
    g_autofree char *format = NULL;
    const GOptionEntry entries[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, "text or json", "FORMAT"},
        {0},
    };
    parse_arguments(&argc, &argv, "[PID | CORE]", "Shows a game's totals, heaps, tags and flags.",
                    entries);
    bool is_json = format && !g_ascii_strcasecmp(format, "json");
    if (format && !is_json && g_ascii_strcasecmp(format, "text") != 0)
        return usage_error("there is no format '%s'; use text or json", format);
    struct game game = game_or_core_from_operands(argc, argv, NULL);
    g_auto(Response) response = {0};
    g_autoptr(GError) error = NULL;
    if (!inspect(game, (struct question){.kind = ASK_STATS}, &response, &error))
        return print_error(error);
    const struct snapshot *summary = response.snapshot;
    pid_t pid = game.pid ?: (pid_t)summary->process->pid;
    if (summary->process->traits & SNAPSHOT_INCOMPLETE)
        print_message("a part of the heap is missing or damaged, and the totals leave it out");
    if (is_json) {
        print_json(pid, &response.reply, summary);
        return EXIT_SUCCESS;
    }
    g_autofree char *command = safe_text(snapshot_text(summary, summary->process->command_line));
    printf("process %d: %s\n\n", pid, command);
    print_stats(&response.reply, summary);
    return EXIT_SUCCESS;
}
