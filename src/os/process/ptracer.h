/* Where Yama lets only an ancestor trace a process, the process may name one other tracer. A crash
 * reporter uses that for its handler, and the kernel cannot be asked who was named. So Sumac
 * watches the game's calls, and puts its choice back. There is no lock. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

/* Until this is called the game's calls may go unseen, and ptracer_lend does nothing. */
void ptracer_start_watching(void);

/* Before the game's own PR_SET_PTRACER. Returns the earlier choice, to note again if that fails. */
unsigned long ptracer_note(unsigned long tracer);

/* Names another tracer, until ptracer_restore. Returns whether it did. */
bool ptracer_lend(pid_t tracer);
void ptracer_restore(void);
