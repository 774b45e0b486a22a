/* The frame that the kernel puts on a stack to deliver a signal, on each architecture. Sumac's
 * handler may move that frame to another stack, and then jumps to the game's handler. The game's
 * handler therefore finds the stack as the kernel would have left it, and returns to the kernel. */
#pragma once

#include "os/process/registers.h"

#include <signal.h>

typedef void signal_handler(int number, siginfo_t *info, void *context);

/* The handler's arguments, as the entry code keeps them at the low end of the frame. */
struct arrival {
#if defined(__x86_64__)
    long number;
    siginfo_t *info;
    ucontext_t *context;
    uintptr_t return_address;
#else
#if defined(__aarch64__)
    uintptr_t frame_pointer, padding;
#endif
    uintptr_t return_address;
    long number;
    siginfo_t *info;
    ucontext_t *context;
#endif
};

/* Defines the signal handler `name`, which calls two hidden functions and then leaves no frame:
 *
 *     ptrdiff_t move(struct arrival *)           returns how far it has moved the frame
 *     signal_handler *choose(struct arrival *)   returns the handler to jump to, or NULL */
#define DEFINE_SIGNAL_ENTRY(name, move, choose)                                                    \
    __asm__(".pushsection .text\n .p2align 4\n .globl " #name "\n .hidden " #name "\n"             \
            ".type " #name ", %function\n" #name                                                   \
            ":\n .cfi_startproc\n" ENTRY_CODE(#move, #choose) ".cfi_endproc\n .size " #name        \
                                                              ", . - " #name "\n .popsection")

/* clang-format off */
#if defined(__x86_64__)
#define ENTRY_CODE(move, choose)                                                                   \
    "endbr64\n"                                                                                    \
    "sub $24, %rsp\n .cfi_adjust_cfa_offset 24\n"                                                  \
    "mov %rdi, (%rsp)\n mov %rsi, 8(%rsp)\n mov %rdx, 16(%rsp)\n"                                  \
    "mov %rsp, %rdi\n call " move "\n add %rax, %rsp\n"                                            \
    "mov %rsp, %rdi\n call " choose "\n mov %rax, %r11\n"                                          \
    "mov (%rsp), %rdi\n mov 8(%rsp), %rsi\n mov 16(%rsp), %rdx\n xor %eax, %eax\n"                 \
    "add $24, %rsp\n .cfi_adjust_cfa_offset -24\n"                                                 \
    "test %r11, %r11\n jz 1f\n jmp *%r11\n"                                                        \
    "1: ret\n"
#elif defined(__i386__)
#define CALL_WITH_ARRIVAL(function)                                                                \
    "mov %esp, %eax\n sub $12, %esp\n .cfi_adjust_cfa_offset 12\n mov %eax, (%esp)\n"              \
    "call " function "\n add $12, %esp\n .cfi_adjust_cfa_offset -12\n"
#define ENTRY_CODE(move, choose)                                                                   \
    "endbr32\n"                                                                                    \
    CALL_WITH_ARRIVAL(move) "add %eax, %esp\n"                                                     \
    CALL_WITH_ARRIVAL(choose)                                                                      \
    "test %eax, %eax\n jz 1f\n jmp *%eax\n"                                                        \
    "1: ret\n"
#elif defined(__aarch64__)
#define ENTRY_CODE(move, choose)                                                                   \
    "hint 34\n" /* bti c */                                                                        \
    "str x29, [sp, -48]!\n .cfi_adjust_cfa_offset 48\n .cfi_rel_offset x29, 0\n"                   \
    "stp x30, x0, [sp, 16]\n .cfi_rel_offset x30, 16\n stp x1, x2, [sp, 32]\n"                     \
    "mov x0, sp\n bl " move "\n add sp, sp, x0\n"                                                  \
    "mov x0, sp\n bl " choose "\n mov x16, x0\n"                                                   \
    "ldp x1, x2, [sp, 32]\n ldp x30, x0, [sp, 16]\n .cfi_restore x30\n"                            \
    "ldr x29, [sp], 48\n .cfi_adjust_cfa_offset -48\n .cfi_restore x29\n"                          \
    "cbz x16, 1f\n br x16\n"                                                                       \
    "1: ret\n"
#endif
/* clang-format on */

/* The context in a signal frame, given the stack pointer with which that frame's handler
 * returns. */
ucontext_t *signal_frame_context(uintptr_t sp);

/* False if another handler has called the entry as a function. */
bool signal_frame_is_from_kernel(const struct arrival *arrival);

/* Whether the kernel left the interrupted stack for the thread's signal stack. */
bool signal_frame_changed_stack(const struct arrival *arrival);

/* Copies a frame from the signal stack to the interrupted stack, and returns the distance in bytes.
 * Returns 0 if the interrupted stack has no room. Every signal must be blocked. */
ptrdiff_t signal_frame_move_back(const struct arrival *arrival);
