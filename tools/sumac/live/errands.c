/* What the library runs the command for. The input is a snapshot in memory. */
#include "format/control.h"
#include "live/live.h"
#include "live/notes.h"
#include "report/report.h"
#include "symbols/find_line.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INPUT "/proc/self/fd/0"

/* The library explains failed writes, so they must not end the process. */
static void begin(void) {
    progress_disable();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static int conclude(struct subcommand_result result) {
    if (fflush(stdout) != 0 || ferror(stdout)) result.write_error = errno ? errno : EIO;
    clearerr(stdout);
    return write(SUBCOMMAND_RESULT_DESCRIPTOR, &result, sizeof result) > 0 ? EXIT_SUCCESS
                                                                           : EXIT_FAILURE;
}

int finish_dump_errand(int argc, char **argv) {
    (void)argc;
    begin();
    g_autoptr(GError) error = NULL;
    struct dump_totals totals;
    FILE *out = strcmp(argv[0], SUBCOMMAND_COUNT_LEAKS) ? stdout : NULL;
    if (!report_write_dump(INPUT, &(struct dump_options){0}, out, &totals, &error))
        return complain_of(error);
    return conclude((struct subcommand_result){.blocks = totals.blocks, .bytes = totals.bytes});
}

int explain_errand(int argc, char **argv) {
    (void)argc, (void)argv;
    begin();
    g_autoptr(GError) error = NULL;
    if (!notes_print(INPUT, stdout, &error)) return complain_of(error);
    return conclude((struct subcommand_result){0});
}

int find_line_errand(int argc, char **argv) {
    const char *colon = argc == 3 ? strrchr(argv[2], ':') : NULL;
    if (!colon) return complain_of_usage("expected BINARY FILE:LINE");
    begin();
    g_autofree char *file = g_strndup(argv[2], colon - argv[2]);
    g_autoptr(Symbols) symbols = symbols_new(&(struct symbol_options){0});
    /* Most modules do not have the line, and that is no error. */
    g_autoptr(GArray) ranges =
        symbols_find_line(symbols, argv[1], file, strtoul(colon + 1, NULL, 10), NULL, NULL);
    for (guint i = 0; ranges && i < ranges->len; i++) {
        const struct code_range *range = &g_array_index(ranges, struct code_range, i);
        fwrite(&(struct subcommand_range){range->start, range->end},
               sizeof(struct subcommand_range), 1, stdout);
    }
    return conclude((struct subcommand_result){0});
}
