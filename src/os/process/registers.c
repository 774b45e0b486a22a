#include "os/process/registers.h"

#include "base/text.h"

#if defined(__aarch64__)

struct saved_registers registers_of(const ucontext_t *context) {
    struct saved_registers saved = {context->uc_mcontext.pc, context->uc_mcontext.sp, {0}};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        saved.value[i] = i < GENERAL_REGISTERS - 1 ? context->uc_mcontext.regs[i] : saved.sp;
    return saved;
}

uintptr_t registers_pc(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

uintptr_t registers_sp(const ucontext_t *context) {
    return context->uc_mcontext.sp;
}

void registers_add_name(struct text *text, size_t number) {
    if (number == GENERAL_REGISTERS - 1)
        text_add(text, "sp");
    else
        text_add(text, "x%zu", number);
}

#else

static const struct {
    char name[4];
    uint8_t slot;
} general[GENERAL_REGISTERS] = {
#if defined(__x86_64__)
    {"rax", REG_RAX}, {"rdx", REG_RDX}, {"rcx", REG_RCX}, {"rbx", REG_RBX},
    {"rsi", REG_RSI}, {"rdi", REG_RDI}, {"rbp", REG_RBP}, {"rsp", REG_RSP},
    {"r8", REG_R8},   {"r9", REG_R9},   {"r10", REG_R10}, {"r11", REG_R11},
    {"r12", REG_R12}, {"r13", REG_R13}, {"r14", REG_R14}, {"r15", REG_R15},
};
enum { PC_SLOT = REG_RIP, SP_SLOT = REG_RSP };
#else
    {"eax", REG_EAX}, {"ecx", REG_ECX}, {"edx", REG_EDX}, {"ebx", REG_EBX},
    {"esp", REG_ESP}, {"ebp", REG_EBP}, {"esi", REG_ESI}, {"edi", REG_EDI},
};
enum { PC_SLOT = REG_EIP, SP_SLOT = REG_ESP };
#endif

struct saved_registers registers_of(const ucontext_t *context) {
    const greg_t *slots = context->uc_mcontext.gregs;
    struct saved_registers saved = {(uintptr_t)slots[PC_SLOT], (uintptr_t)slots[SP_SLOT], {0}};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        saved.value[i] = (uintptr_t)slots[general[i].slot];
    return saved;
}

uintptr_t registers_pc(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[PC_SLOT];
}

uintptr_t registers_sp(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[SP_SLOT];
}

void registers_add_name(struct text *text, size_t number) {
    text_add(text, "%s", general[number].name);
}

#endif

void registers_call_with(void (*work)(const struct saved_registers *here)) {
    static ucontext_t context;
    getcontext(&context);
    struct saved_registers here = registers_of(&context);
    work(&here);
}
