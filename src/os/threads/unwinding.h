/* Cleaning up when a callback of the game's throws, or its thread is cancelled. The compiler's own
 * clean-ups would make libsumac depend on an unwinder, and a game may have any unwinder, or
 * none. */
#pragma once

#include "base/base.h"

/* Calls `work`, and then `clean_up`, even if `work` is left by an exception. */
void os_call_and_clean_up(void (*work)(void *context), void (*clean_up)(void *context),
                          void *context);
