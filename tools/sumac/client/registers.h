/* Reads the registers of a game's threads with ptrace, so that the scan can use them as roots. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Call it on CONTROL_PAUSED. It stops every thread that ptrace allows, except `control_thread` and
 * those whose wait that would disturb. It sends their registers on the socket `game`, and resumes
 * them when the next packet arrives. */
void send_registers(pid_t pid, pid_t control_thread, int game);

/* Whether the kernel would refuse to let this process trace that one. */
bool tracing_is_refused(pid_t pid);
