/* Asks a game a question, by whichever route is open: its control socket, ptrace, the files that
 * gdb has opened, or its core file. ptrace is used if the game has no socket, or if a signal has
 * stopped it. Only an answer over the socket has the profile. */
#pragma once

#include "client/request.h"

/* Either `pid` or `core` is set. */
struct game {
    pid_t pid;
    const char *core;
};

/* The gdb extension sets this variable when gdb has stopped the game. Its value is a list of
 * descriptors, in decimal and separated by spaces: the files of outside/process.h, and then a file
 * with a struct control_thread for each thread. gdb opens them because, under Yama, only the game's
 * tracer may open the game's memory. */
#define DEBUGGER_FILES_VARIABLE "SUMAC_GDB_FILES"

/* `response` must be zeroed first. Its reply is valid for ASK_STATS. */
bool inspect(struct game game, struct question question, struct response *response, GError **error);
