/* sumac dump and sumac snapshot. */
#include "live/save.h"

#include "live/ask.h"
#include "live/games.h"
#include "live/live.h"
#include "report/suppressions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *place_name(const char *path) {
    return strcmp(path, "-") ? path : "standard output";
}

char *save_dump(pid_t pid, const struct dump_options *options, const char *path, GError **error) {
    g_autoptr(Output) output = output_open(path, error);
    g_auto(Answer) answer = {0};
    struct question question = {.command = CONTROL_SNAPSHOT, .flags = CONTROL_ONLY_UNFLAGGED};
    struct dump_totals totals;
    if (!output || !ask(pid, question, &answer, error) ||
        !report_write_dump(answer.path, options, output_stream(output), &totals, error) ||
        !output_commit(output, error))
        return NULL;
    return g_strdup_printf("wrote %" PRIu64 " unflagged block%s (%s) to %s%s", totals.blocks,
                           plural(totals.blocks), size_text(totals.bytes).text, place_name(path),
                           answer.reply.flag ? "" : "; nothing has been flagged yet");
}

static char *describe_snapshot(const struct snapshot *snapshot, const char *path) {
    struct tally live = {0}, lost = {0};
    for (size_t i = 0; i < snapshot->blocks.count; i++) {
        const struct snapshot_block *block = &snapshot->blocks.at[i];
        if (block->state == SNAPSHOT_INTERNAL) continue;
        tally_add(&live, (struct tally){1, block->size});
        if (snapshot->verdicts.count && snapshot->verdicts.at[i].reach == SNAPSHOT_LOST)
            tally_add(&lost, (struct tally){1, block->size});
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "wrote %" PRIu64 " live block%s (%s) to %s", live.blocks,
                    plural(live.blocks), size_text(live.bytes).text, place_name(path));
    uint32_t scan = snapshot->process->scan;
    const char *note = snapshot_text(snapshot, snapshot->process->scan_note);
    if (scan != SNAPSHOT_SCAN_NONE)
        g_string_append_printf(text, "; %" PRIu64 " lost (%s)", lost.blocks,
                               size_text(lost.bytes).text);
    if (*note)
        g_string_append_printf(text, "\n%s: %s",
                               scan == SNAPSHOT_SCAN_NONE ? "there was no scan for lost blocks"
                                                          : "'lost' is approximate",
                               note);
    return g_string_free(text, false);
}

char *save_snapshot(pid_t pid, uint32_t flags, const char *path, GError **error) {
    g_autoptr(Output) output = output_open(path, error);
    g_auto(Answer) answer = {0};
    struct question question = {.command = CONTROL_SNAPSHOT, .flags = flags};
    if (!output || !ask(pid, question, &answer, error)) return NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open(answer.path, error);
    if (!snapshot) return NULL;
    gsize size;
    const void *data = g_bytes_get_data(snapshot->bytes, &size);
    fwrite(data, 1, size, output_stream(output));
    return output_commit(output, error) ? describe_snapshot(snapshot, path) : NULL;
}

static int conclude(const char *summary, const GError *error) {
    if (!summary) return complain_of(error);
    complain("%s", summary);
    return EXIT_SUCCESS;
}

int dump_command(int argc, char **argv) {
    gboolean ids = false;
    g_auto(GStrv) skip = NULL;
    g_auto(GStrv) suppressions = NULL;
    g_auto(GStrv) debug_dirs = NULL;
    const GOptionEntry entries[] = {
        {"ids", 0, 0, G_OPTION_ARG_NONE, &ids, "Add a column of stable ids, for --break", NULL},
        {"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &skip,
         "Look past these functions, files or modules for a block's line", "PATTERNS"},
        {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &suppressions,
         "Leave out the blocks that these rules match", "FILE"},
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &debug_dirs,
         "Also look here for debug files", "DIRECTORY"},
        {0},
    };
    parse_arguments(&argc, &argv, "[PID] FILE",
                    "Writes a row for each live block made since the last flag: file, line, bytes "
                    "and allocation\nnumber, separated by tabs. A FILE of - is standard output.",
                    entries);
    const char *path;
    pid_t pid = game_from_operands(argc, argv, &path);
    struct dump_options options = {
        .symbols.debug_dirs = debug_dirs, .skip = skip, .suppressions = suppressions, .ids = ids};
    g_autoptr(GError) error = NULL;
    g_autofree char *summary = save_dump(pid, &options, path, &error);
    return summary && !strcmp(path, "-") ? EXIT_SUCCESS : conclude(summary, error);
}

int snapshot_command(int argc, char **argv) {
    gboolean scan = true, contents = false;
    const GOptionEntry entries[] = {
        {"no-scan", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &scan,
         "Do not work out which blocks are lost and which are held", NULL},
        {"contents", 0, 0, G_OPTION_ARG_NONE, &contents,
         "Keep a preview of the text in blocks, which may be secret", NULL},
        {0},
    };
    parse_arguments(&argc, &argv, "[PID] FILE",
                    "Saves every live block, with its stack, for 'sumac report'.", entries);
    const char *path;
    pid_t pid = game_from_operands(argc, argv, &path);
    if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
        return complain_of_usage("a snapshot is not text; name a file, or redirect the output");
    uint32_t flags = (scan ? CONTROL_SCAN : 0) | (contents ? CONTROL_CONTENTS : 0);
    g_autoptr(GError) error = NULL;
    g_autofree char *summary = save_snapshot(pid, flags, path, &error);
    return conclude(summary, error);
}
