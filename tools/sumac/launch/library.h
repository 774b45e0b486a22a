/* Finds the libsumac that was built or installed with this command. */
#pragma once

#include "launch/program.h"

/* The absolute path of the running command. */
char *own_path(void);

/* These load the library, which alone knows its options. The first validates settings in the syntax
 * of SUMAC_OPTIONS, and the second returns the help text. */
bool library_check_options(const char *settings, GError **error);
char *library_describe_options(GError **error);

/* The value of LD_PRELOAD under which the program, and whatever it starts, runs on Sumac. */
char *library_preload_for(const struct program *program, GError **error);
