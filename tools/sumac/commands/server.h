/* sumac-server runs the library's subcommands for a game in a container, such as Steam's. The
 * command cannot run in there, because the container's /usr is not the host's. The server stays
 * outside, and reads modules through the game's root. format/control.h has the protocol. */
#pragma once

/* Starts the server, unless the environment already names one, and puts its socket's name in the
 * environment. The server is not a child of this process, and holds none of its descriptors. It
 * ends when this process does, which it learns from a pidfd, so it needs Linux 5.3. Without a
 * server, the library runs the command itself. */
void server_start(void);
