/* Sumac's signal handler, which learns of crashes and changes nothing else. The game's handlers run
 * on the stack and with the mask that the kernel would have given them, and a default action ends
 * the process as it would have without Sumac.
 *
 * This module owns the two callbacks below, and has no lock. */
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

void signals_after_fork(void);
