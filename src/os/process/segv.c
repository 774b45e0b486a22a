#include "os/process/segv.h"

#include <signal.h>
#include <ucontext.h>

static bool (*fault_handler)(void *address, const char *instruction);
static struct sigaction earlier_action;

static const char *faulting_instruction(const ucontext_t *context) {
#if defined(__x86_64__)
    return (const char *)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__i386__)
    return (const char *)context->uc_mcontext.gregs[REG_EIP];
#else
    return (const char *)context->uc_mcontext.pc;
#endif
}

static void pass_on(int signal_number, siginfo_t *info, void *context) {
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
        /* A fault comes again when the handler returns. A signal that was sent does not. */
        sigaction(signal_number, &earlier_action, NULL);
        if (info->si_code <= 0) raise(signal_number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(signal_number, info, context);
    } else {
        earlier_action.sa_handler(signal_number);
    }
}

static void on_segv(int signal_number, siginfo_t *info, void *context) {
    if (!info) return;
    if (info->si_code != SEGV_ACCERR ||
        !fault_handler(info->si_addr, faulting_instruction(context)))
        pass_on(signal_number, info, context);
}

void os_on_protection_fault(bool (*handler)(void *address, const char *instruction)) {
    fault_handler = handler;
    struct sigaction action = {.sa_sigaction = on_segv, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &action, &earlier_action);
}
