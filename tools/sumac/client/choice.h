/* Chooses the game that a subcommand is for, from its operands. */
#pragma once

#include "client/inspect.h"

/* Reads the operand "[PID]". Without a PID, it picks the only game that is tracked now, or else the
 * only game that has ever been tracked, or else the only game. Launchers do not count. Prints a
 * message and exits on failure. */
pid_t game_from_operands(int argc, char **argv);

/* Reads the operand "[PID | CORE]" by the same rules. If `file` is not NULL, a last operand FILE is
 * required, and is stored there. */
struct game game_or_core_from_operands(int argc, char **argv, const char **file);
