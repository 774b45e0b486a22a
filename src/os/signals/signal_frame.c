#include "os/signals/signal_frame.h"

#include "os/map.h"
#include "os/syscall.h"

#include <string.h>

/* CONTEXT_OFFSET is from the stack pointer that a handler returns with. RED_ZONE is how far below
 * the stack pointer a function may keep data. ALIGNMENT is that of the saved vector registers. */
#if defined(__x86_64__)
enum { CONTEXT_OFFSET = 0, RED_ZONE = 128, ALIGNMENT = 64 };
#elif defined(__i386__)
enum { CONTEXT_OFFSET = 3 * sizeof(long) + sizeof(siginfo_t), RED_ZONE = 0, ALIGNMENT = 64 };
#elif defined(__aarch64__)
enum { CONTEXT_OFFSET = sizeof(siginfo_t), RED_ZONE = 0, ALIGNMENT = 16 };
#endif

ucontext_t *signal_frame_context(uintptr_t sp) {
    return (ucontext_t *)(sp + CONTEXT_OFFSET);
}

bool signal_frame_is_from_kernel(const struct arrival *arrival) {
#if defined(__i386__)
    return arrival->context == signal_frame_context((uintptr_t)&arrival->number);
#else
    return arrival->context == signal_frame_context((uintptr_t)(arrival + 1));
#endif
}

static bool is_on(const stack_t *stack, uintptr_t sp) {
    return sp - 1 - (uintptr_t)stack->ss_sp < stack->ss_size;
}

bool signal_frame_changed_stack(const struct arrival *arrival) {
    const stack_t *stack = &arrival->context->uc_stack;
    return is_on(stack, (uintptr_t)arrival) && !is_on(stack, registers_sp(arrival->context));
}

/* Whether the range can be written. The system call has the kernel write a word to each OS page,
 * which also extends a stack that can grow. */
static bool can_write(uintptr_t start, size_t size) {
    KEEP_ERRNO();
    for (uintptr_t at = start; at - start < size; at = align_up(at + 1, os_page_size()))
        if (!at || os_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, align_down(at, 8), 8) != 0)
            return false;
    return true;
}

#define SHIFT(pointer, distance)                                                                   \
    ((pointer) = (__typeof__(pointer))((uintptr_t)(pointer) + (distance)))

#if defined(__aarch64__)

/* Registers that do not fit in the context, such as long SVE vectors, come after it. One of the
 * context's records points to them. */
READS_ANYTHING static void shift_machine_pointers(struct arrival *arrival, ptrdiff_t distance) {
    enum { EXTRA_REGISTERS = 0x45585401 };
    struct record {
        uint32_t kind, size;
        uint64_t pointer;
    } *record = (struct record *)arrival->context->uc_mcontext.__reserved;
    for (; record->kind; SHIFT(record, record->size))
        if (record->kind == EXTRA_REGISTERS) SHIFT(record->pointer, distance);
    SHIFT(arrival->frame_pointer, distance);
}

#else

READS_ANYTHING static void shift_machine_pointers(struct arrival *arrival, ptrdiff_t distance) {
    if (arrival->context->uc_mcontext.fpregs) SHIFT(arrival->context->uc_mcontext.fpregs, distance);
}

#endif

READS_ANYTHING ptrdiff_t signal_frame_move_back(const struct arrival *arrival) {
    const stack_t *stack = &arrival->context->uc_stack;
    uintptr_t start = (uintptr_t)arrival, end = (uintptr_t)stack->ss_sp + stack->ss_size;
    ptrdiff_t distance =
        (ptrdiff_t)align_down(registers_sp(arrival->context) - RED_ZONE - end, ALIGNMENT);
    if (!can_write(start + distance, end - start)) return 0;
    struct arrival *moved = memcpy((void *)(start + distance), arrival, end - start);
    SHIFT(moved->info, distance);
    SHIFT(moved->context, distance);
    shift_machine_pointers(moved, distance);
    return distance;
}
