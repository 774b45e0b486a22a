/* A game in a container has ids and a root of its own. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* The id by which a process or thread knows itself. */
pid_t id_inside(pid_t id);

/* The name of a process's control socket. The caller frees it. */
char *socket_name_of(pid_t pid);

/* The process at the other end of a socket, as it is seen here; 0 if it cannot be. */
pid_t peer_of(int connection);

/* The path of a process's root if it has other mounts than this one, or NULL. The caller frees it.
 */
char *other_root_of(pid_t pid);
