/* The general registers of a thread that a signal has interrupted. */
#pragma once

#include "base/base.h"

#include <ucontext.h>

#if defined(__x86_64__)
enum { GENERAL_REGISTERS = 16 };
#elif defined(__i386__)
enum { GENERAL_REGISTERS = 8 };
#elif defined(__aarch64__)
enum { GENERAL_REGISTERS = 32 };
#endif

struct saved_registers {
    uintptr_t pc, sp;
    uintptr_t value[GENERAL_REGISTERS]; /* by DWARF number */
};

struct saved_registers registers_of(const ucontext_t *context);
uintptr_t registers_pc(const ucontext_t *context);
uintptr_t registers_sp(const ucontext_t *context);

/* Calls `work` with the registers of a frame that lasts for the call, so that `work` can unwind the
 * stack from them. It takes little stack. Only one thread at a time may call it. */
void registers_call_with(void (*work)(const struct saved_registers *here));

/* Adds a name such as "rdi". */
struct text;
void registers_add_name(struct text *text, size_t number);
