/* Sumac's signal handler, which learns of crashes and otherwise stays out of the way. The game's
 * handlers run first, on the stack and with the mask that the kernel would have given them. A fault
 * that such a handler recovers from, as Mono's or a JVM's does, prints nothing. A default action
 * ends the process as it would have without Sumac.
 *
 * A game can still notice these differences:
 * - A fatal signal needs room on the stack for one more signal frame.
 * - A handler's ucontext_t has Sumac's mark in uc_link, and the hidden stack in uc_stack.
 * - A SIGABRT handler has Sumac's frames in its backtrace.
 * - If a watched signal interrupts sigsuspend or ppoll, the handler's mask starts from the thread's
 *   usual mask, and not from that call's.
 * - On i386, a handler gets no struct sigcontext as an undeclared second argument.
 *
 * This module owns the three callbacks below, and has no lock. */
#pragma once

#include "os/signals/marks.h"

/* Called with every signal blocked, for a crash signal whose default action is about to end the
 * process. `is_certain` is false when a handler has just returned from SIGABRT, which ends the
 * process only if abort raised the signal. */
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
