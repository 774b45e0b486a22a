/* sumac dump and sumac snapshot. */
#include "commands.h"

#include "client/choice.h"
#include "client/save.h"
#include "common/arguments.h"
#include "common/messages.h"
#include "format/control.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int print_outcome(const char *summary, const GError *error) {
    if (!summary) return print_error(error);
    print_message("%s", summary);
    return EXIT_SUCCESS;
}

int dump_command(int argc, char **argv) {
    static struct dump_options options; /* its lists last until exit */
    const GOptionEntry entries[] = {
        {"ids", 0, 0, G_OPTION_ARG_NONE, &options.columns.ids,
         "Add a column of stable ids, for --break", NULL},
        {"functions", 0, 0, G_OPTION_ARG_NONE, &options.columns.functions,
         "Add columns for the function, and for the class or kind of object", NULL},
        {"auto-skip", 0, 0, G_OPTION_ARG_NONE, &options.auto_skip,
         "Find the game's allocation wrappers, and look past them", NULL},
        {"skip", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.skip,
         "Look past these functions, files or modules for a block's line", "PATTERNS"},
        {"suppressions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.suppressions,
         "Leave out the blocks that these rules match", "FILE"},
        {"debug-dir", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.search.debug_dirs,
         "Also look here for debug files", "DIRECTORY"},
        {0},
    };
    parse_arguments(&argc, &argv, "[PID | CORE] FILE",
                    "Writes a row for each live block made since the last flag: file, line, bytes "
                    "and allocation\nnumber, separated by tabs. A FILE of - is standard output.",
                    entries);
    const char *path;
    struct game game = game_or_core_from_operands(argc, argv, &path);
    g_autoptr(GError) error = NULL;
    g_autofree char *summary = save_dump(game, &options, path, &error);
    return summary && !strcmp(path, "-") ? EXIT_SUCCESS : print_outcome(summary, error);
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
    parse_arguments(&argc, &argv, "[PID | CORE] FILE",
                    "Saves every live block, with what holds it, for 'sumac report'. This needs no "
                    "tracking,\nbut only tracked blocks have stacks.",
                    entries);
    const char *path;
    struct game game = game_or_core_from_operands(argc, argv, &path);
    if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
        return usage_error("a snapshot is not text; name a file, or redirect the output");
    uint32_t flags = (scan ? CONTROL_SCAN : 0) | (contents ? CONTROL_CONTENTS : 0);
    g_autoptr(GError) error = NULL;
    g_autofree char *summary = save_snapshot(game, flags, path, &error);
    return print_outcome(summary, error);
}
