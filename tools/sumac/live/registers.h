/* The registers of a game's threads, which only a tracer can read. */
#pragma once

#include <sys/types.h>

/* Call on CONTROL_PAUSED. Stops every thread that ptrace allows but `control_thread`, sends their
 * registers on the socket, and lets them go when the game's next packet has arrived. */
void send_registers(pid_t pid, pid_t control_thread, int game);
