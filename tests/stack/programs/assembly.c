#include "assembly.h"

#define FUNCTION(name, body)                                                                       \
    __asm__(".pushsection .text\n.p2align 4\n"                                                     \
            ".globl " #name ", " #name "_end\n"                                                    \
            ".type " #name ", %function\n" #name ":\n" body #name "_end:\n"                        \
            ".size " #name ", . - " #name "\n.popsection")

#if defined(__x86_64__)

FUNCTION(call_from_odd_frame, ".cfi_startproc\n"
                              "push %rbx\n .cfi_def_cfa_offset 16\n .cfi_offset %rbx, -16\n"
                              "mov %rsp, %rbx\n .cfi_def_cfa_register %rbx\n"
                              "sub $100, %rsp\n and $-64, %rsp\n call *%rdi\n"
                              "mov %rbx, %rsp\n .cfi_def_cfa_register %rsp\n"
                              "pop %rbx\n .cfi_def_cfa_offset 8\n .cfi_restore %rbx\n"
                              "ret\n .cfi_endproc\n");
FUNCTION(call_with_frame_pointer,
         "push %rbp\n mov %rsp, %rbp\n sub $32, %rsp\n call *%rdi\n leave\n ret\n");
FUNCTION(call_with_rubbish, "push %rbp\n mov %rsi, %rbp\n call *%rdi\n pop %rbp\n ret\n");

#elif defined(__i386__)

FUNCTION(call_from_odd_frame, ".cfi_startproc\n"
                              "push %esi\n .cfi_def_cfa_offset 8\n .cfi_offset %esi, -8\n"
                              "mov %esp, %esi\n .cfi_def_cfa_register %esi\n"
                              "sub $100, %esp\n and $-64, %esp\n call *8(%esi)\n"
                              "mov %esi, %esp\n .cfi_def_cfa_register %esp\n"
                              "pop %esi\n .cfi_def_cfa_offset 4\n .cfi_restore %esi\n"
                              "ret\n .cfi_endproc\n");
FUNCTION(call_with_frame_pointer,
         "push %ebp\n mov %esp, %ebp\n sub $24, %esp\n call *8(%ebp)\n leave\n ret\n");
FUNCTION(call_with_rubbish, "push %ebp\n mov 12(%esp), %ebp\n sub $8, %esp\n call *16(%esp)\n"
                            "add $8, %esp\n pop %ebp\n ret\n");

#elif defined(__aarch64__)

FUNCTION(call_from_odd_frame, ".cfi_startproc\n"
                              "stp x19, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n"
                              ".cfi_offset x19, -16\n .cfi_offset x30, -8\n"
                              "mov x19, sp\n .cfi_def_cfa_register x19\n"
                              "sub sp, sp, 96\n blr x0\n"
                              "mov sp, x19\n .cfi_def_cfa_register sp\n"
                              "ldp x19, x30, [sp], 16\n .cfi_def_cfa_offset 0\n"
                              ".cfi_restore x19\n .cfi_restore x30\n"
                              "ret\n .cfi_endproc\n");
/* The escapes are set_ra_state with two operands, and negate_ra_state_with_pc twice. */
FUNCTION(call_with_newer_signing,
         ".cfi_startproc\n .cfi_escape 0x2b, 0x00, 0x7f, 0x2c, 0x2c\n"
         "stp x29, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n"
         ".cfi_offset x29, -16\n .cfi_offset x30, -8\n mov x29, 0\n blr x0\n"
         "ldp x29, x30, [sp], 16\n ret\n .cfi_endproc\n");
FUNCTION(call_with_frame_pointer,
         "stp x29, x30, [sp, -48]!\n mov x29, sp\n blr x0\n ldp x29, x30, [sp], 48\n ret\n");
FUNCTION(call_with_rubbish,
         "stp x29, x30, [sp, -16]!\n mov x29, x1\n blr x0\n ldp x29, x30, [sp], 16\n ret\n");

#endif
