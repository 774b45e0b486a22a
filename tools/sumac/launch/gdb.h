/* Starts a program in gdb, with Sumac's extension loaded. */
#pragma once

#include "launch/preload.h"

/* Replaces this process with gdb. `command` is the program's name and arguments. Returns only on
 * failure, with an exit status. */
int gdb_run(const struct program *program, char **command, struct probes probes, GError **error);
