/* Finds the libsumac that was built or installed with this command. Every path is relative to the
 * command's own, so an installation can be moved. */
#pragma once

#include "launch/program.h"

/* Returns the absolute path of `sumac`, which is in the same directory as the running
 * sumac-main. */
char *own_path(void);

/* These load the library, because only the library knows its options. The first validates settings
 * in the syntax of SUMAC_OPTIONS, and the second returns the help text. */
bool library_check_options(const char *settings, GError **error);
char *library_describe_options(GError **error);

/* library_find returns the path of the library for an ELF e_machine, or NULL. library_own returns
 * the path for the command's own architecture, or NULL and an error. */
char *library_find(unsigned machine);
char *library_own(GError **error);

/* The path of a probe that goes with this library, or NULL. */
char *library_find_probe(const char *library, const char *file_name);

/* The path of sumac-proxy, which reads 32-bit games, or NULL. */
char *library_find_proxy(void);
