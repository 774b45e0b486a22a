/* Detailed stacks. A captured stack gives stable ids, so it holds only what is the same in every
 * run. Its detailed form is a second stack in the depot, which adds the addresses of generated code
 * and the frames of a script. Reports show the detailed form in place of the captured one. Nothing
 * here takes a lock.
 *
 * Once the depot is 80% full, these functions return STACK_EMPTY in place of a new stack. */
#pragma once

#include "stack/stack.h"

/* The `module` of a script's frame. The frame's offset is then a number that stands for a line. */
#define STACK_SCRIPT (UINT32_MAX - 1)

bool stack_has_generated_code(uint32_t stack);

/* The detailed form of `stack`, with the addresses of its generated code. STACK_EMPTY unless
 * `stack` is the one that the thread has just captured. */
uint32_t stack_with_addresses(struct stack_thread *thread, uint32_t stack);

/* The stack of a script's line that was called from `caller`. */
uint32_t stack_of_script(uint32_t caller, uint32_t line_number);

/* `stack`, with the frames of `script` inserted as callees of the interpreter. The interpreter's
 * frame is the innermost one in the module that holds the address `interpreter`. STACK_EMPTY if
 * there is no such frame, since the script is not running then. */
uint32_t stack_with_script(uint32_t stack, uint32_t script, const void *interpreter);
