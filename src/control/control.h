/* The control socket's server, which answers the sumac command from the service thread. Only that
 * thread touches its sockets, so there is no lock. */
#pragma once

/* Never call it from inside malloc. If the server cannot start, says why and carries on. */
void control_start(void);

/* Takes the socket out of the directory, at exit. */
void control_withdraw(void);

/* Around a call that needs the process to have one thread. They do nothing if the game has more. */
void control_pause(void);
void control_resume(void);
