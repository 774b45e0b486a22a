/* The control socket's server, which answers the sumac command from the service thread. Only that
 * thread touches its sockets, so there is no lock. Never call these from inside malloc. */
#pragma once

#include <stdbool.h>

/* These start the server if the option `control` says that it is time: as the program starts, after
 * it has created a thread, and in the child of a fork. If it cannot start, they say why. The
 * thread also takes the snapshots of series.h, for which it starts even without a socket. */
void control_start_with_program(void);
void control_start_with_threads(void);
void control_after_fork(void);

bool control_is_running(void);

/* Whether the socket is open, or will be once the game has threads. */
bool control_may_listen(void);

/* Takes the socket out of the directory, at exit. */
void control_withdraw(void);

/* Around a call that needs the process to have one thread. They do nothing if the game has more. */
void control_pause(void);
void control_resume(void);
