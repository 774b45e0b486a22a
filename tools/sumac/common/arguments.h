/* Parses a subcommand's options with GLib. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Removes the options from argv, which leaves the subcommand's name and the operands. Exits after
 * --help or a bad option. `entries` may be NULL. */
void parse_arguments(int *argc, char ***argv, const char *operands, const char *summary,
                     const GOptionEntry *entries);

/* Exits if the word gives one of these switches a value that does not mean yes. */
void refuse_value_of_switch(const char *word, const GOptionEntry *entries);

/* Reads the value of an option such as 512, 4K or 1.5MB. Exits if it is no size. */
uint64_t read_size(const char *option, const char *text);

/* The enum level of this name, in any case, or LEVEL_COUNT. */
uint32_t level_named(const char *name);
