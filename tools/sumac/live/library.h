/* The libraries that belong with this command, wherever it was installed or built. */
#pragma once

#include "live/program.h"

/* The absolute path of the running command. */
char *own_path(void);

/* The library's own judgement of settings written as for SUMAC_OPTIONS, and its help on them. */
bool library_check_options(const char *settings, GError **error);
char *library_describe_options(GError **error);

/* The value of LD_PRELOAD under which the program, and whatever it starts, runs on Sumac. */
char *library_preload_for(const struct program *program, GError **error);
