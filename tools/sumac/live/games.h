/* Finding this user's tracked games. */
#pragma once

#include "common/common.h"

#include <sys/types.h>

/* Where this user's games have their sockets. */
char *control_directory(void);

/* Makes the directory if need be, and checks that it is this user's alone. */
bool make_private_directory(const char *path, GError **error);

/* A connected socket that does not block, or -1 with the reason why this process has none. */
int game_connect(pid_t pid, GError **error);

/* The pids, in order. Sockets that dead games left behind are removed. */
GArray *games_list(void);

/* Reads the operands "[PID]", followed by FILE if `file` is not NULL. Without a PID it picks the
 * only game. Exits, saying why, if that cannot be done. */
pid_t game_from_operands(int argc, char **argv, const char **file);

/* Safe for a terminal. */
char *game_command_line(pid_t pid);

/* By a signal or a debugger. */
bool game_is_stopped(pid_t pid);
