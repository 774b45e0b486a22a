/* Where a walk of the stack starts. Part of stack.h; each architecture has its own way. */
#pragma once

#include "base/base.h"

/* A frame, as far as ordinary unwind rules need to know it. */
struct stack_position {
    uintptr_t pc; /* an address just past an instruction, such as a return address */
    uintptr_t sp;
    uintptr_t fp;
};

#if defined(__x86_64__) || defined(__i386__)

/* The frame that called the function into which this is inlined, which saves a step. */
ALWAYS_INLINE struct stack_position stack_position_nearby(void) {
    return (struct stack_position){.pc = (uintptr_t)__builtin_return_address(0),
                                   .sp = (uintptr_t)__builtin_dwarf_cfa(),
                                   .fp = *(uintptr_t *)__builtin_frame_address(0)};
}

#elif defined(__aarch64__)

/* The frame of the function into which this is inlined. Claiming x30 makes the function save its
 * return address first. */
ALWAYS_INLINE struct stack_position stack_position_nearby(void) {
    struct stack_position here;
    __asm__ volatile("mov %2, x29\n mov %1, sp\n adr %0, ."
                     : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp)
                     :
                     : "x30");
    return here;
}

#else
#error "Sumac's unwinder knows x86-64, 32-bit x86 and AArch64"
#endif
