/* The kernel clears uc_link in every signal frame that it makes, and never reads it. To mark a
 * frame, Sumac points its uc_link at the frame's own siginfo. */
#include "os/signals/marks.h"

#include "os/signals/actions.h"
#include "os/signals/signal_frame.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { ABORT_SIZE = 512 }; /* bytes of code; glibc's abort raises within about 250 */

/* The code that handlers return to. It is relaxed: it publishes nothing. */
static _Atomic uintptr_t restorer;

/* What this thread remembers of the crash signals that it has passed to the game's handlers. */
static _Thread_local struct {
    uintptr_t highest_frame;
    struct crash last;
} handled;

static _Thread_local struct {
    int signal;
    uintptr_t address;
} explained;

bool signals_share_frame(const void *info, const void *context) {
    return info != context && (uintptr_t)info - (uintptr_t)context + 4 * KB < 8 * KB;
}

READS_ANYTHING static const siginfo_t *mark_of(const ucontext_t *context) {
    return signals_share_frame(context->uc_link, context) ? (siginfo_t *)context->uc_link : NULL;
}

struct crash signals_crash_of(const siginfo_t *info, const ucontext_t *context) {
    return (struct crash){info->si_signo, info->si_code,
                          info->si_code > 0 ? (uintptr_t)info->si_addr : 0, registers_of(context)};
}

void signals_note_restorer(uintptr_t address) {
    if (LOAD_RELAXED(restorer) != address) STORE_RELAXED(restorer, address);
}

NOINLINE void signals_mark_frame(siginfo_t *info, ucontext_t *context) {
    context->uc_link = (ucontext_t *)info;
    handled.highest_frame = max_size(handled.highest_frame, (uintptr_t)context);
    handled.last = signals_crash_of(info, context);
}

bool signals_may_be_in_handler(void) {
    return (uintptr_t)__builtin_frame_address(0) < handled.highest_frame;
}

enum frame_kind signals_examine_frame(uintptr_t pc, uintptr_t sp, struct crash *crash) {
    if (pc != LOAD_RELAXED(restorer)) return FRAME_OF_CODE;
    const ucontext_t *context = signal_frame_context(sp);
    if (!mark_of(context) || !signals_is_crash(mark_of(context)->si_signo))
        return FRAME_OF_OTHER_SIGNAL;
    *crash = signals_crash_of(mark_of(context), context);
    return FRAME_OF_CRASH;
}

const struct crash *signals_last_handled(void) {
    return handled.last.signal ? &handled.last : NULL;
}

bool signals_is_in_abort(uintptr_t pc) {
    return pc - (uintptr_t)abort < ABORT_SIZE;
}

void signals_note_explained(int number, uintptr_t address) {
    explained = (__typeof__(explained)){number, address};
}

bool signals_was_explained(const struct crash *crash) {
    return crash->signal == explained.signal && crash->address == explained.address;
}

/* A child that a crash handler makes is not the process that crashed. */
void signals_marks_after_fork(void) {
    handled.highest_frame = 0;
}
