/* The subcommands that users do not run. The library runs most of them to get files and lines, with
 * a snapshot as standard input. The gdb extension runs explain-address. */
#include "commands.h"

#include "client/choice.h"
#include "common/messages.h"
#include "common/progress.h"
#include "format/control.h"
#include "reader/naming.h"
#include "report/dump.h"
#include "report/notes.h"
#include "symbols/find_line.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INPUT "/proc/self/fd/0"

/* A failed write must not kill this process, because the library wants the errno to report. */
static void prepare(void) {
    progress_disable();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static int send_result(struct subcommand_result result) {
    if (fflush(stdout) != 0 || ferror(stdout)) result.write_error = errno ? errno : EIO;
    clearerr(stdout);
    return write(SUBCOMMAND_RESULT_DESCRIPTOR, &result, sizeof result) > 0 ? EXIT_SUCCESS
                                                                           : EXIT_FAILURE;
}

int finish_dump_command(int argc, char **argv) {
    (void)argc;
    prepare();
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open(INPUT, &error);
    struct dump_totals totals;
    FILE *out = strcmp(argv[0], SUBCOMMAND_COUNT_LEAKS) ? stdout : NULL;
    if (!snapshot || !dump_unflagged(snapshot, &(struct dump_options){0}, out, &totals, &error))
        return print_error(error);
    return send_result(
        (struct subcommand_result){.blocks = totals.in_ram.blocks + totals.on_gpu.blocks,
                                   .bytes = totals.in_ram.bytes + totals.on_gpu.bytes});
}

static int write_from_input(void (*write)(const struct snapshot *snapshot, FILE *out)) {
    prepare();
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_open(INPUT, &error);
    if (!snapshot) return print_error(error);
    write(snapshot, stdout);
    return send_result((struct subcommand_result){0});
}

int explain_command(int argc, char **argv) {
    (void)argc, (void)argv;
    return write_from_input(notes_print);
}

int name_snapshot_command(int argc, char **argv) {
    (void)argc, (void)argv;
    return write_from_input(naming_write);
}

int explain_address_command(int argc, char **argv) {
    struct question question = {.kind = ASK_BLOCK};
    if (argc != 3 ||
        !g_ascii_string_to_unsigned(argv[1], 10, 0, UINTPTR_MAX, &question.address, NULL))
        return usage_error("expected an address, and a pid or a core file");
    g_autoptr(GError) error = NULL;
    g_auto(Response) response = {0};
    if (!inspect(game_or_core_from_operands(2, argv + 1, NULL), question, &response, &error))
        return print_error(error);
    notes_print(response.snapshot, stdout);
    return EXIT_SUCCESS;
}

int find_line_command(int argc, char **argv) {
    if (argc != 3 || !strchr(argv[2], ':')) return usage_error("expected BINARY FILE:LINE");
    prepare();
    /* The library tries every module, so it is not an error if this module lacks the line. */
    g_autoptr(GArray) ranges = find_line(argv[1], argv[2], NULL);
    _Static_assert(sizeof(struct code_range) == sizeof(struct subcommand_range), "same fields");
    if (ranges) fwrite(ranges->data, sizeof(struct code_range), ranges->len, stdout);
    return send_result((struct subcommand_result){0});
}
