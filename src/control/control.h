/* The control socket's server, which answers the sumac command from the service thread,
 * "sumac-control". Only that thread touches the sockets, so there is no lock. Only the game's own
 * user can enter the socket's directory, and the server checks each client's uid too, so not even
 * root can connect. Never call these functions from inside malloc. */
#pragma once

#include <stdbool.h>

/* Call these as the program starts, after it has created a thread, and in the child of a fork. Each
 * starts the server if the option `control` says that it is time, and prints the reason if it
 * cannot. With control=auto:
 * - A game that starts with tracking on, or with a series of snapshots, answers from the start.
 * - A game under a plain `sumac run` answers once it has created a thread.
 * - Any other game never answers.
 *
 * The thread also takes the snapshots of series.h, and starts for those even without a socket. */
void control_start_with_program(void);
void control_start_with_threads(void);
void control_after_fork(void);

bool control_is_running(void);

/* Whether the socket is open, or will be once the game has threads. */
bool control_may_listen(void);

/* Takes the socket out of the directory, at exit. */
void control_withdraw(void);

/* Call these around a call that needs the process to have one thread. They do nothing if the game
 * itself has several threads. */
void control_pause(void);
void control_resume(void);
