/* Sumac's signal handler, which learns of crashes and changes nothing else. The game's handlers run
 * on the stack and with the mask that the kernel would have given them, and a default action ends
 * the process as it would have without Sumac.
 *
 * This module owns the three callbacks below, and has no lock. */
#pragma once

#include "os/signals/marks.h"

/* Called with every signal blocked, for a crash signal whose default action is about to end the
 * process. If not `is_certain`, a handler has just returned from SIGABRT, which ends the process
 * only if abort raised the signal. */
typedef void crash_listener(const struct crash *crash, bool is_certain);

/* Call it at start-up. It installs no handler. */
void signals_set_listener(crash_listener *listener);

/* Stands in for the game's actions from now on. It does nothing in a copy of the process. */
void signals_watch(void);

/* `handler` runs inside the signal handler, with the address that was accessed and the instruction
 * that did it. It returns true to retry the access, or false to pass the signal on. This starts
 * the watch too. */
void signals_watch_protection(bool (*handler)(void *address, const char *instruction));

/* `listener` runs with every signal blocked, when an ending signal is about to take its default
 * action. It returns false if it has arranged for the signal to come again, and the game is to go
 * on until then. This starts the watch too. */
typedef bool ending_listener(int signal, const struct saved_registers *registers);
void signals_watch_endings(ending_listener *listener);

/* Has the kernel send the process a signal after this time. False if it will not. */
bool signals_send_later(int number, uint64_t milliseconds);

void signals_after_fork(void);
