#include "stack/dwarf/arch.h"

#include "stack/dwarf/readable.h"

#include <signal.h>
#include <ucontext.h>

/* arch_save_registers is written in assembly, because compiled code would use the registers before
 * it saved them. */
#define DEFINE_SAVE_REGISTERS(body)                                                                \
    __asm__(".pushsection .text\n"                                                                 \
            ".p2align 4\n"                                                                         \
            ".globl arch_save_registers\n"                                                         \
            ".hidden arch_save_registers\n"                                                        \
            ".type arch_save_registers, %function\n"                                               \
            "arch_save_registers:\n"                                                               \
            ".cfi_startproc\n" body "ret\n"                                                        \
            ".cfi_endproc\n"                                                                       \
            ".size arch_save_registers, . - arch_save_registers\n"                                 \
            ".popsection")

_Static_assert(offsetof(struct registers, known) == WORD, "the assembly stores it there");
_Static_assert(offsetof(struct registers, value) == 2 * WORD, "register n is at word n + 2");

#if defined(__x86_64__)

DEFINE_SAVE_REGISTERS("mov (%rsp), %rax\n mov %rax, (%rdi)\n"
                      "lea 8(%rsp), %rax\n mov %rax, 8 * (7 + 2)(%rdi)\n"
                      "mov %rbx, 8 * (3 + 2)(%rdi)\n"
                      "mov %rbp, 8 * (6 + 2)(%rdi)\n"
                      "mov %r12, 8 * (12 + 2)(%rdi)\n"
                      "mov %r13, 8 * (13 + 2)(%rdi)\n"
                      "mov %r14, 8 * (14 + 2)(%rdi)\n"
                      "mov %r15, 8 * (15 + 2)(%rdi)\n"
                      "movl $(1 << 3 | 3 << 6 | 15 << 12), 8(%rdi)\n");

#elif defined(__i386__)

DEFINE_SAVE_REGISTERS("mov 4(%esp), %ecx\n"
                      "mov (%esp), %eax\n mov %eax, (%ecx)\n"
                      "lea 4(%esp), %eax\n mov %eax, 4 * (4 + 2)(%ecx)\n"
                      "mov %ebx, 4 * (3 + 2)(%ecx)\n"
                      "mov %ebp, 4 * (5 + 2)(%ecx)\n"
                      "mov %esi, 4 * (6 + 2)(%ecx)\n"
                      "mov %edi, 4 * (7 + 2)(%ecx)\n"
                      "movl $(31 << 3), 4(%ecx)\n");

#elif defined(__aarch64__)

DEFINE_SAVE_REGISTERS("str x30, [x0]\n"
                      "stp x19, x20, [x0, 8 * (19 + 2)]\n"
                      "stp x21, x22, [x0, 8 * (21 + 2)]\n"
                      "stp x23, x24, [x0, 8 * (23 + 2)]\n"
                      "stp x25, x26, [x0, 8 * (25 + 2)]\n"
                      "stp x27, x28, [x0, 8 * (27 + 2)]\n"
                      "stp x29, x30, [x0, 8 * (29 + 2)]\n"
                      "mov x1, sp\n str x1, [x0, 8 * (31 + 2)]\n"
                      "mov w1, 0xfff80000\n str w1, [x0, 8]\n"); /* x19 to x30, and sp */

#endif

#if defined(__aarch64__)

bool arch_follows_call(uintptr_t pc) {
    if (pc % 4) return false;
    uint32_t instruction = ((const uint32_t *)pc)[-1];
    bool direct = (instruction & 0xfc000000) == 0x94000000;   /* bl */
    bool indirect = (instruction & 0xfefff000) == 0xd63f0000; /* blr, and its signed forms */
    return direct || indirect;
}

bool arch_is_signal_return(uintptr_t pc) {
    const uintptr_t sigreturn_code = 0xd4000001d2801168; /* mov x8, #139; svc #0 */
    struct readable_range readable = {0};
    uintptr_t code;
    return readable_read(&readable, pc, &code) && code == sigreturn_code;
}

bool arch_leave_signal_frame(struct registers *frame, struct readable_range *readable) {
    /* The kernel saved x0 to x30, sp and pc in a row. */
    uintptr_t saved =
        frame->value[ARCH_SP] + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
    for (unsigned number = 0; number < ARCH_REGISTERS; number++)
        if (!readable_read(readable, saved + number * WORD, &frame->value[number])) return false;
    if (!readable_read(readable, saved + ARCH_REGISTERS * WORD, &frame->pc)) return false;
    frame->pc++;
    frame->known = UINT32_MAX;
    return true;
}

#else

bool arch_follows_call(uintptr_t pc) {
    enum { DIRECT = 0xe8, DIRECT_SIZE = 5, INDIRECT = 0xff, GROUP_MASK = 0x38, GROUP_CALL = 0x10 };
    const uint8_t *code = (const uint8_t *)pc;
    if (code[-DIRECT_SIZE] == DIRECT) return true;
    for (int size = 2; size <= ARCH_CALL_MAX; size++)
        if (code[-size] == INDIRECT && (code[1 - size] & GROUP_MASK) == GROUP_CALL) return true;
    return false;
}

/* On x86, libc and the vDSO describe signal frames in their unwind tables. */
bool arch_is_signal_return(uintptr_t pc) {
    (void)pc;
    return false;
}

bool arch_leave_signal_frame(struct registers *frame, struct readable_range *readable) {
    (void)frame;
    (void)readable;
    return false;
}

#endif
