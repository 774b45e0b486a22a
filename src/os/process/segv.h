/* Catching accesses to protected memory, ahead of the game's own handler of SIGSEGV. */
#pragma once

#include "base/base.h"

/* Call once. `handler` runs inside the signal handler, with the address that was accessed and the
 * instruction that did it. It returns true to retry the access, or false to pass the signal on. */
void os_on_protection_fault(bool (*handler)(void *address, const char *instruction));
