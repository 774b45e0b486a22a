/* The general walk, for stacks that capture.c cannot follow: through signal handlers, rows that
 * need other registers, and unloadable modules. It remembers nothing between captures. */
#pragma once

#include "stack/frame.h"

/* Finds up to `capacity` frames, innermost first, from the one that `caller` returns to. Sets only
 * their pc, sp and hash, and returns how many. Call it with no lock held. */
size_t unwind_stack(uintptr_t caller, struct frame *frames, size_t capacity);

/* Like unwind_stack, starting from where a signal arrived. */
struct saved_registers;
size_t unwind_interrupted(const struct saved_registers *saved, bool is_bad_call,
                          struct frame *frames, size_t capacity);
