/* Finds the libsumac that was built or installed with this command. */
#pragma once

#include "launch/program.h"

/* The absolute path of `sumac`, which started the running sumac-main from its own directory. */
char *own_path(void);

/* These load the library, which alone knows its options. The first validates settings in the syntax
 * of SUMAC_OPTIONS, and the second returns the help text. */
bool library_check_options(const char *settings, GError **error);
char *library_describe_options(GError **error);

/* The library's path for a machine, or NULL; and for the command's own, or NULL and an error. */
char *library_find(unsigned machine);
char *library_own(GError **error);

/* The path of a probe that goes with this library, or NULL. */
char *library_find_probe(const char *library, const char *file_name);

/* The path of the program that reads 32-bit games, or NULL. */
char *library_find_proxy(void);
