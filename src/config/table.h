/* The description of every option. It is constant. */
#pragma once

#include "config/values.h"

extern HIDDEN const struct option option_table[];
extern HIDDEN const size_t option_count;

void options_add_help(struct text *help);
