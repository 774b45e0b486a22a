/* Frames that no compiler makes. Each function calls `action`. */
#pragma once

#include <stdint.h>

/* Its unwind table finds the caller through a register other than sp and fp. */
void call_from_odd_frame(void (*action)(void));

/* On AArch64 only: its table has the instructions for return addresses that are signed with pc. */
void call_with_newer_signing(void (*action)(void));

/* These two have no unwind tables, and can be copied elsewhere up to their ends. The first keeps a
 * frame pointer. The second puts `rubbish` in that register. */
void call_with_frame_pointer(void (*action)(void));
void call_with_rubbish(void (*action)(void), uintptr_t rubbish);
extern const char call_with_frame_pointer_end[], call_with_rubbish_end[];
