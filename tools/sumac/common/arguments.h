/* Parses a subcommand's options with GLib. */
#pragma once

#include <glib.h>

/* Removes the options from argv, which leaves the subcommand's name and the operands. Exits after
 * --help or a bad option. `entries` may be NULL. */
void parse_arguments(int *argc, char ***argv, const char *operands, const char *summary,
                     const GOptionEntry *entries);
