/* Which game a subcommand is for. */
#pragma once

#include <sys/types.h>

/* Reads the operands "[PID]", followed by FILE if `file` is not NULL. Without a PID it picks the
 * only tracked game, or else the only one that has been, or else the only one. Prints a message and
 * exits on failure. */
pid_t game_from_operands(int argc, char **argv, const char **file);
