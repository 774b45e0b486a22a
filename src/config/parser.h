/* Parses a list of settings. They are separated by commas, by new lines, or by spaces before a
 * KEY=. A value in quotes is taken as it is, and there a doubled quote stands for one. No state. */
#pragma once

#include "config/options.h"

/* Applies the settings to `into`, and calls `complain` for each that is wrong. Returns how many
 * were wrong. */
int options_parse(struct options *into, const char *settings,
                  void (*complain)(const char *message, void *context), void *context);

/* The options that the settings name, with a bit for each row of option_table. */
uint64_t options_named_in(const char *settings);
