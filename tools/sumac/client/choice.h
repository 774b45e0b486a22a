/* Which game a subcommand is for. */
#pragma once

#include "client/inspect.h"

/* Reads the operand "[PID]". Without a PID it picks the only tracked game, or else the only one
 * that has been, or else the only one. Prints a message and exits on failure. */
pid_t game_from_operands(int argc, char **argv);

/* The same for "[PID | CORE]", followed by FILE if `file` is not NULL. */
struct game game_or_core_from_operands(int argc, char **argv, const char **file);
