/* Seeing fatal signals ahead of the game's own handlers. The game still sets and reads its actions
 * as if Sumac had none. One lock guards those, and is held only with every signal blocked. */
#pragma once

#include "os/process/registers.h"

#include <signal.h>

/* glibc's other name for sigaction, which no shim or other preload wraps. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *earlier);

struct crash {
    int signal;
    int code;          /* si_code, which is positive for a fault */
    uintptr_t address; /* that a fault was at */
    struct saved_registers registers;
    bool has_handler; /* of the game's, which runs next */
};

/* `handler` runs inside the signal handler, with the address that was accessed and the instruction
 * that did it. It returns true to retry the access, or false to pass the signal on. */
void signals_watch_protection(bool (*handler)(void *address, const char *instruction));

/* `handler` hears once of each crash, with every signal blocked. A game may recover from a signal,
 * as garbage collectors do. So once its own handler has had one, it hears of more like it only when
 * they lead to the default action. */
void signals_watch_crashes(void (*handler)(const struct crash *crash));

/* The same, only for faults that the game has no handler for. */
void signals_watch_unhandled_faults(void (*handler)(const struct crash *crash));

/* Puts the game's own action in place, for a call of libc's that reads or changes it. If this
 * returns true, call the second afterwards. `mask` is room for the caller's. */
bool signals_begin_change(int number, sigset_t *mask);
void signals_end_change(int number, const sigset_t *mask);

void signals_after_fork(void);

/* For a copy of the process, in which none of the game's handlers may run. */
void signals_reset(void);

/* Of a signal that is watched, such as "SIGSEGV". */
const char *signals_name(int number);
