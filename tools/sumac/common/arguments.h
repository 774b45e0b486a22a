/* Parses a subcommand's options with GLib. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Removes the options from argv, which leaves the subcommand's name and the operands. Exits after
 * --help or a bad option. `entries` may be NULL. */
void parse_arguments(int *argc, char ***argv, const char *operands, const char *summary,
                     const GOptionEntry *entries);

/* Exits if `word` is --SWITCH=VALUE for a switch in `entries`, unless VALUE means yes. */
void refuse_value_of_switch(const char *word, const GOptionEntry *entries);

/* Reads an option's size, such as 512, 4K or 1.5MB. Exits if `text` is not a size. */
uint64_t read_size(const char *option, const char *text);

/* Returns the enum level with this name, ignoring case, or LEVEL_COUNT. */
uint32_t level_named(const char *name);
