/* Compares a captured stack with what glibc's backtrace(), an independent unwinder, finds. */
#pragma once

#include "stack/stack.h"

enum agreement {
    AGREES,
    GOES_FURTHER, /* backtrace() gave up where Sumac followed a frame pointer */
    DIFFERS,
};

/* Loads backtrace()'s library, which allocates. */
void agree_start(void);

/* `stack` was captured from `caller`, which must still be on the stack. Prints any difference. */
enum agreement agree_with_backtrace(uint32_t stack, const void *caller);

size_t depth_of(uint32_t stack);

/* A frame's return address, if its module is still where it was first seen; 0 in generated code. */
uintptr_t address_of(struct stack_frame frame);
