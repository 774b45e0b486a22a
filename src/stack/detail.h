/* Detailed stacks. A captured stack has only what is the same in every run, since it gives stable
 * ids. Its detailed form is another stack in the depot, which reports show in its place. That has
 * the addresses of generated code, and the frames of a script. Nothing here takes a lock.
 *
 * The functions that make a stack return STACK_EMPTY if the depot has no room for it. */
#pragma once

#include "stack/stack.h"

/* In place of a frame's module. The frame's offset is then a number that stands for a line. */
#define STACK_SCRIPT (UINT32_MAX - 1)

bool stack_has_generated_code(uint32_t stack);

/* The stack that the thread has just captured, with the addresses of its generated code.
 * STACK_EMPTY if it is another stack. */
uint32_t stack_with_addresses(struct stack_thread *thread, uint32_t stack);

/* The stack of a script's line that was called from `caller`. */
uint32_t stack_of_script(uint32_t caller, uint32_t line_number);

/* `stack`, with the frames of `script` before its innermost frame in the module that holds
 * `interpreter`. STACK_EMPTY if it has no such frame, since the script is not running then. */
uint32_t stack_with_script(uint32_t stack, uint32_t script, const void *interpreter);
