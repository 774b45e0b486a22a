/* What the unwinder knows about each processor. Registers have their DWARF numbers. */
#pragma once

#include "base/base.h"

#define WORD ((intptr_t)sizeof(uintptr_t))
#define REGISTER_BIT(number) ((uint32_t)1 << (number))

/* ARCH_CALL_PUSHES: a call leaves the return address just below the caller's stack pointer. A
 * frame pointer then leads to that stack pointer too. */
#if defined(__x86_64__)
enum { ARCH_FP = 6, ARCH_SP = 7, ARCH_RETURN = 16, ARCH_REGISTERS = 17, ARCH_CALL_PUSHES = true };
#elif defined(__i386__)
enum { ARCH_SP = 4, ARCH_FP = 5, ARCH_RETURN = 8, ARCH_REGISTERS = 9, ARCH_CALL_PUSHES = true };
#elif defined(__aarch64__)
enum {
    ARCH_FP = 29,
    ARCH_RETURN = 30,
    ARCH_SP = 31,
    ARCH_REGISTERS = 32,
    ARCH_CALL_PUSHES = false
};
#endif

/* A frame, with every register that could be recovered. */
struct registers {
    uintptr_t pc;   /* as in struct stack_position */
    uint32_t known; /* a REGISTER_BIT for each value that is valid */
    uintptr_t value[ARCH_REGISTERS];
};

static inline bool registers_get(const struct registers *frame, uint64_t number, uintptr_t *value) {
    if (number >= ARCH_REGISTERS || !(frame->known & REGISTER_BIT(number))) return false;
    *value = frame->value[number];
    return true;
}

static inline void registers_set(struct registers *frame, unsigned number, uintptr_t value) {
    frame->value[number] = value;
    frame->known |= REGISTER_BIT(number);
}

/* Describes the caller's frame: its stack pointer and the registers that calls preserve. */
void arch_save_registers(struct registers *frame);

/* A return address as found on the stack, without the signature that it may carry. */
ALWAYS_INLINE uintptr_t arch_plain_address(uintptr_t address) {
#if defined(__aarch64__)
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint #7" : "+r"(x30)); /* xpaclri, which older processors ignore */
    return x30;
#else
    return address;
#endif
}

/* Whether the instruction before `pc` looks like a call. Reads the ARCH_CALL_MAX bytes there. */
enum { ARCH_CALL_MAX = 7 };
bool arch_follows_call(uintptr_t pc);

/* On AArch64, signal handlers return to code that has no usable unwind tables.
 * arch_is_signal_return says whether `pc` is that code. arch_leave_signal_frame then replaces
 * `frame` with the frame that the signal interrupted. */
struct readable_range;
bool arch_is_signal_return(uintptr_t pc);
bool arch_leave_signal_frame(struct registers *frame, struct readable_range *readable);
