/* The variables that start with LD_ are the game's. A launcher's LD_LIBRARY_PATH or LD_PRELOAD may
 * name old copies of the libraries that the command needs. So the command, and gdb under it, run
 * with those variables under other names. This file uses libc alone. */
#pragma once

#include <stdbool.h>

/* Renames them in this process's environment. False, with errno set, if there is no memory. */
bool loader_variables_hide(void);

/* Gives them back their names, in the places in the environment that they had. */
void loader_variables_restore(void);
