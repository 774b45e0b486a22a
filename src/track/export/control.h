/* The control thread, which answers the sumac command. It blocks every signal, has a descriptor
 * table of its own, and ends when the game's last thread does. */
#pragma once

#include "os/base.h"

#include <sys/types.h>

/* Never call it from inside malloc. If the thread cannot start, says why and carries on. */
void control_start(void);

/* A fork's child has no such thread until it starts its own. */
void control_forget(void);

/* Takes the socket out of the directory, at exit. */
void control_withdraw(void);

/* How many of the process's threads are Sumac's own, not counting this one. */
size_t control_threads_other_than(pid_t thread);

/* serve.c: reads one request from a client that has sent something, and answers it. Waits for the
 * client only when it offers registers, and then briefly. */
void control_serve(int client);

/* serve.c: turns a client away. */
void control_refuse(int client, const char *reason);
