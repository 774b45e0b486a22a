/* Asks a question of a game, by whichever way is open: its control socket, ptrace, the files that
 * gdb has opened, or its core file. */
#pragma once

#include "client/request.h"

/* One of the two is set. */
struct game {
    pid_t pid;
    const char *core;
};

/* gdb has stopped the game, and gives the command these descriptors, in decimal and with spaces
 * between: those of outside/process.h, and a file with a control_thread for each thread. Under Yama
 * only gdb itself may open the game's memory. */
#define DEBUGGER_FILES_VARIABLE "SUMAC_GDB_FILES"

/* `response` must be zeroed first. Its reply is valid for ASK_STATS. */
bool inspect(struct game game, struct question question, struct response *response, GError **error);
