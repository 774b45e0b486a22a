/* The server that runs the library's subcommands for a game in a container: see format/control.h.
 */
#pragma once

/* Starts it, unless there is one, and names it in the environment. It is no child of this process,
 * holds none of its descriptors, and ends with it. Without one the library runs the command itself.
 */
void server_start(void);
