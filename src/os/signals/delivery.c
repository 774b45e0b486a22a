/* Every signal is blocked from the entry until the game's handler is about to run. */
#include "os/signals/delivery.h"

#include "os/map.h"
#include "os/signals/actions.h"
#include "os/signals/signal_frame.h"
#include "os/signals/signal_stack.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* These are relaxed: they publish nothing. */
static crash_listener *_Atomic on_crash;
static ending_listener *_Atomic on_ending;
static bool (*_Atomic on_protection_fault)(void *address, const char *instruction);

HIDDEN signal_handler signals_entry;
HIDDEN ptrdiff_t signals_choose_stack(struct arrival *arrival);
HIDDEN signal_handler *signals_choose_handler(struct arrival *arrival);
DEFINE_SIGNAL_ENTRY(signals_entry, signals_choose_stack, signals_choose_handler);

static uint64_t mask_in(const void *set) {
    uint64_t mask;
    memcpy(&mask, set, sizeof mask);
    return mask;
}

/* A game's handler may send its signal again and return. The second signal then arrives at the same
 * pc and sp as the first. The listener is told about the first, which has the fault's code and
 * address. */
static NOINLINE void tell_listener(const siginfo_t *info, const ucontext_t *context,
                                   bool is_certain) {
    if (!LOAD_RELAXED(on_crash) || !signals_is_crash(info->si_signo) || !signals_are_watched_here())
        return;
    struct crash crash = signals_crash_of(info, context);
    const struct crash *last = signals_last_handled();
    if (crash.code <= 0 && last && crash.signal == last->signal &&
        crash.registers.pc == last->registers.pc && crash.registers.sp == last->registers.sp)
        crash = *last;
    LOAD_RELAXED(on_crash)(&crash, is_certain);
}

static NOINLINE bool may_end_now(int number, const ucontext_t *context) {
    if (!LOAD_RELAXED(on_ending) || !signals_is_ending(number) || !signals_are_watched_here())
        return true;
    struct saved_registers registers = registers_of(context);
    return LOAD_RELAXED(on_ending)(number, &registers);
}

/* Whether returning to the instruction brings the fault back. Another thread may have mapped the
 * address during the report. */
static bool will_recur(const siginfo_t *info) {
    int number = info->si_signo, code = info->si_code;
    if ((number == SIGSEGV && code == SEGV_MAPERR) || (number == SIGBUS && code == BUS_ADRERR))
        return !os_is_readable(align_down((uintptr_t)info->si_addr, os_page_size()));
    return (number == SIGSEGV && code == SEGV_ACCERR) || (number == SIGBUS && code == BUS_ADRALN);
}

/* Makes the same signal arrive again, with its default action, once Sumac's handler has returned
 * and before any instruction of the game's runs. So the core dump has the registers and the siginfo
 * that it would have had without Sumac. Repeating a real fault is preferred to queueing the signal,
 * which an emulator would take for a fault in itself. */
static void take_default_action(const siginfo_t *info, ucontext_t *context) {
    int number = info->si_signo;
    if (!may_end_now(number, context)) return;
    tell_listener(info, context, true);
    signals_set_default(number);
    if (will_recur(info)) return;
    sigdelset(&context->uc_sigmask, number);
    struct os_thread_id self = os_this_thread();
    if (os_syscall(SYS_rt_tgsigqueueinfo, self.process, self.thread, number, info) != 0)
        os_syscall(SYS_tgkill, self.process, self.thread, number);
}

/* A handler that was set without the shim has called Sumac's as its predecessor, and Sumac's stands
 * for the default action. The caller may have passed only the signal's number. */
static NOINLINE void end_for_caller(const struct arrival *arrival) {
    int number = (int)arrival->number;
    bool has_frame = (uintptr_t)arrival->context > (uintptr_t)arrival &&
                     signals_share_frame(arrival->info, arrival->context);
    uint64_t mask = signals_set_mask(UINT64_MAX);
    if (has_frame) tell_listener(arrival->info, arrival->context, true);
    signals_set_default(number);
    struct os_thread_id self = os_this_thread();
    os_syscall(SYS_tgkill, self.process, self.thread, number);
    signals_set_mask(mask & ~signals_bit(number));
}

/* Moves the frame to the stack on which the game's handler should run, and returns the distance. If
 * the frame does not fit there, the kernel would have raised a SIGSEGV, whose own frame would not
 * fit either. So the signal becomes a SIGSEGV, and uc_link is pointed at its own context to tell
 * prepare_handler to end the process. */
__attribute__((used)) ptrdiff_t signals_choose_stack(struct arrival *arrival) {
    if (!signal_frame_is_from_kernel(arrival) || !signal_frame_changed_stack(arrival)) return 0;
    struct kernel_action action = signals_games_action((int)arrival->number);
    if (!action.handler ||
        (action.flags & SA_ONSTACK && !signal_stack_is_provided(&arrival->context->uc_stack)))
        return 0;
    ptrdiff_t distance = signal_frame_move_back(arrival);
    if (distance) return distance;
    if (arrival->number != SIGSEGV) {
        memset(arrival->info, 0, sizeof *arrival->info);
        arrival->info->si_signo = SIGSEGV;
        arrival->info->si_code = SI_KERNEL;
    }
    arrival->context->uc_link = arrival->context;
    return 0;
}

static NOINLINE bool is_excused(const siginfo_t *info, const ucontext_t *context) {
    return info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR &&
           LOAD_RELAXED(on_protection_fault) &&
           LOAD_RELAXED(on_protection_fault)(info->si_addr, (char *)registers_pc(context));
}

/* Once the game's SIGABRT handler has returned, abort restores the default action without going
 * through the shim. So this function calls the handler instead of jumping to it, and then takes the
 * last chance to tell the listener. */
static NOINLINE void run_abort_handler(signal_handler *handler, const struct arrival *arrival) {
    uintptr_t pc = registers_pc(arrival->context);
    handler(SIGABRT, arrival->info, arrival->context);
    if (arrival->info->si_code != SI_TKILL || registers_pc(arrival->context) != pc) return;
    KEEP_ERRNO();
    signals_set_mask(UINT64_MAX);
    tell_listener(arrival->info, arrival->context, false);
}

static signal_handler *prepare_handler(const struct arrival *arrival) {
    KEEP_ERRNO();
    int number = (int)arrival->number;
    ucontext_t *context = arrival->context;
    struct kernel_action action = signals_games_action(number);
    if (!signal_frame_is_from_kernel(arrival)) {
        if (!action.handler) end_for_caller(arrival);
        return action.handler;
    }
    signals_note_restorer(arrival->return_address);
    bool has_no_room = context->uc_link == context;
    if (is_excused(arrival->info, context)) return NULL;
    if (action.flags & SA_RESETHAND) action.handler = signals_take_handler(number);
    if (!action.handler || has_no_room) return take_default_action(arrival->info, context), NULL;
    if (signals_is_crash(number)) signals_mark_frame(arrival->info, context);
    signals_set_mask(mask_in(&context->uc_sigmask) | mask_in(action.mask) |
                     (action.flags & SA_NODEFER ? 0 : signals_bit(number)));
    return action.handler;
}

__attribute__((used)) signal_handler *signals_choose_handler(struct arrival *arrival) {
    signal_handler *handler = prepare_handler(arrival);
    if (!handler || (int)arrival->number != SIGABRT || !signal_frame_is_from_kernel(arrival))
        return handler;
    run_abort_handler(handler, arrival);
    return NULL;
}

void signals_watch(void) {
    signals_replace_actions(signals_entry);
}

void signals_watch_protection(bool (*handler)(void *address, const char *instruction)) {
    STORE_RELAXED(on_protection_fault, handler);
    signals_watch();
}

void signals_watch_endings(ending_listener *listener) {
    STORE_RELAXED(on_ending, listener);
    signals_watch();
    signals_take_endings();
}

bool signals_send_later(int number, uint64_t milliseconds) {
    KEEP_ERRNO();
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    long times[4] = {0, 0, (long)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000 + 1};
    int timer;
    return os_syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           os_syscall(SYS_timer_settime, timer, 0, times, NULL) == 0;
}

void signals_set_listener(crash_listener *listener) {
    STORE_RELAXED(on_crash, listener);
    signals_note_process();
}

void signals_after_fork(void) {
    signals_actions_after_fork();
    signals_marks_after_fork();
}
