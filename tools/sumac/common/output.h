/* Writes an output file. A regular file is replaced atomically by output_commit, so a failure or a
 * signal leaves the earlier file intact and no temporary file behind. "-" is standard output, and
 * devices and pipes are written directly. Only one output may be open at a time.
 *
 * g_file_set_contents would need the whole report in memory and would replace a symbolic link.
 * Neither it nor g_file_replace removes its temporary file on Ctrl-C. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct output Output;

struct output *output_open(const char *path, GError **error);

/* What to call the path in a message. */
const char *output_name(const char *path);

/* Writes to the stream need no checks, because output_commit reports their errors. */
FILE *output_stream(const struct output *output);
bool output_commit(struct output *output, GError **error);

/* Discards whatever was not committed. */
void output_free(struct output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Removes the temporary file of an output that is open. A signal handler may call it. */
void output_abandon(void);
