/* Finds this user's games by their sockets in the control directory, and translates the ids and the
 * root of a game that is in a container. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The path of the control directory. The caller frees it. */
char *control_directory(void);

/* Creates the directory if it is missing, and checks that only this user can enter it. */
bool make_private_directory(const char *path, GError **error);

/* Returns a connected, non-blocking socket, or -1 and an error that says why there is none. */
int game_connect(pid_t pid, GError **error);

bool game_has_socket(pid_t pid);

/* Whether the process is alive, but has no socket or has been stopped by a signal. */
bool game_cannot_answer(pid_t pid);

/* Returns the pids in ascending order, and removes the sockets of games that have died. */
GArray *games_list(void);

/* Whether `pid` is `ancestor` or one of its descendants. */
bool game_descends_from(pid_t pid, pid_t ancestor);

/* The result is escaped for a terminal, and the caller frees it. */
char *game_command_line(pid_t pid);

/* Whether a signal or a debugger has stopped the process. */
bool game_is_stopped(pid_t pid);

/* Translates the id of a process or thread into its id in its own pid namespace. */
pid_t id_inside(pid_t id);

/* Returns the name of a process's control socket: PID, or PID-NAMESPACE outside the first pid
 * namespace. The caller frees it. */
char *socket_name_of(pid_t pid);

/* Returns the pid, in this namespace, of the process at the other end of a socket. Returns 0 if
 * that process is another user's, or is not visible from here. */
pid_t peer_of(int connection);

/* Returns the path of a process's root if the process is in another mount namespace, and otherwise
 * NULL. The caller frees it. */
char *other_root_of(pid_t pid);
