/* A coroutine's stack says nothing, so every block has the empty one. */
#include "stack/stack.h"

uint32_t __wrap_stack_capture_from(struct stack_thread *thread, const void *caller, uintptr_t pc,
                                   uintptr_t sp, uintptr_t fp) {
    (void)thread, (void)caller, (void)pc, (void)sp, (void)fp;
    return STACK_EMPTY;
}

bool __wrap_stack_start(size_t budget) {
    (void)budget;
    return true;
}
