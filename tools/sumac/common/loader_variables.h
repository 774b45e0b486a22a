/* The variables that start with LD_ are meant for the game. A launcher's LD_LIBRARY_PATH or
 * LD_PRELOAD may name the game's own old copies of GLib, zlib or other libraries that the command
 * needs. So the command, and any gdb that it starts, run with LD_X renamed to SUMAC_GAME_LD_X. The
 * loader must therefore find the command's libraries without such a variable. This file uses only
 * libc. */
#pragma once

#include <stdbool.h>

/* Renames the variables in this process's environment. Returns false, with errno set, if memory
 * runs out. */
bool loader_variables_hide(void);

/* Gives the variables their real names again, in their original places in the environment. */
void loader_variables_restore(void);
