/* An unwinder calls each frame's personality routine as it passes that frame. os_call_and_clean_up
 * has a routine of its own, which does the clean-up directly while the stack is still whole. So
 * Sumac never has to call the unwinder back. */
#include "os/threads/unwinding.h"

#include <unwind.h>

struct protected_call {
    void (*clean_up)(void *context);
    void *context;
    struct protected_call *outer;
};

static _Thread_local struct protected_call *innermost;

static void finish(struct protected_call *call) {
    innermost = call->outer;
    call->clean_up(call->context);
}

/* The unwinder passes three more arguments, which are not needed. */
__attribute__((used)) static _Unwind_Reason_Code personality(int version, _Unwind_Action actions) {
    if (version == 1 && actions & _UA_CLEANUP_PHASE && innermost) finish(innermost);
    return _URC_CONTINUE_UNWIND;
}

/* Sanitizers would give this function a personality routine of their own. */
NOINLINE READS_ANYTHING void os_call_and_clean_up(void (*work)(void *context),
                                                  void (*clean_up)(void *context), void *context) {
    __asm__(".cfi_personality 0x1b, personality"); /* a 32-bit offset from here */
    struct protected_call call = {clean_up, context, innermost};
    innermost = &call;
    work(context);
    finish(&call);
}
