/* What every subcommand uses: errors, arguments, text that is safe on a terminal, files that are
 * replaced whole or not at all, and progress. */
#pragma once

#include "symbols/error.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Exit statuses: 0, EXIT_FAILURE when the work failed, and this when the request made no sense. */
enum { EXIT_USAGE = 2 };

/* Prints "sumac: " and the message, made safe, on standard error. Its line breaks are kept. */
void complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Complains of the error and returns EXIT_FAILURE. */
int complain_of(const GError *error);

/* Complains, points to the subcommand's --help and returns EXIT_USAGE. */
int complain_of_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Takes the options out of argv, leaving the subcommand's name and the operands. Exits after
 * --help or a bad option. `entries` may be NULL. */
void parse_arguments(int *argc, char ***argv, const char *operands, const char *summary,
                     const GOptionEntry *entries);

/* A copy that is safe to show on a terminal. */
char *safe_text(const char *text);

/* Such as "312 B" or "1.5 MB", where a KB is 1024 bytes. */
struct size_text {
    char text[16];
};
struct size_text size_text(uint64_t bytes);

/* The ending of a regular noun after this count. */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Whether the stream is a terminal whose user has not turned colour off. */
bool wants_colour(FILE *stream);

/* A file being written. A regular file is replaced only by output_commit, so a failure or an
 * interruption leaves the earlier one intact. "-" is standard output; devices and pipes are
 * written directly. Write errors on the stream need no checks: output_commit reports them. */
struct output;
struct output *output_open(const char *path, GError **error);
FILE *output_stream(const struct output *output);
bool output_commit(struct output *output, GError **error);
/* Discards what was not committed. */
void output_free(struct output *output);
typedef struct output Output;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* One line on standard error, if it is a terminal and the work has lasted long enough to notice.
 * Cheap enough to call every few thousand items. `total` is 0 if unknown. */
void progress_show(const char *activity, uint64_t done, uint64_t total);
void progress_clear(void);
/* For programs that own the screen, or run unseen. */
void progress_disable(void);
