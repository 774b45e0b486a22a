#include "os/process/signals.h"

#include "os/clock.h"
#include "os/lock.h"
#include "os/map.h"
#include "os/process/signal_frame.h"
#include "os/syscall.h"
#include "os/thread.h"
#include "os/threads/signal_stack.h"

#include <stdlib.h>
#include <string.h>

enum {
    ABORT_SIZE = 512, /* bytes of code; glibc's abort raises within about 250 */
    /* How long the watch waits for calls of sigaction that began before it. A handler may have
     * jumped out of one, which then never ends. */
    CHANGE_PATIENCE_MS = 200,
};

static const char names[][8] = {
    [SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",   [SIGILL] = "SIGILL",
    [SIGFPE] = "SIGFPE",   [SIGABRT] = "SIGABRT", [SIGTRAP] = "SIGTRAP"};

/* An action in the kernel's form, which is the same on every port. Unlike libc, the kernel reads
 * back exactly what it was given. */
struct kernel_action {
    signal_handler *handler; /* NULL is SIG_DFL */
    unsigned long flags;
    void (*restorer)(void);
    uint32_t mask[2];
};

/* The game's action for a signal, while Sumac's stands in for it. A writer fills the spare copy and
 * then raises `version`, so a reader never waits. All accesses are sequentially consistent. */
static struct games_action {
    struct {
        signal_handler *_Atomic handler;
        _Atomic unsigned long flags;
        void (*_Atomic restorer)(void);
        _Atomic uint32_t mask[2];
    } copies[2];
    _Atomic unsigned version;
    bool is_replaced; /* guarded by the lock */
} games_actions[_NSIG];

static struct os_lock lock;
static _Thread_local bool holds_lock;

/* A change of action raises `unwatched_changes` and then reads `is_watching`. The watch begins in
 * the opposite order. Both are sequentially consistent, so one side sees the other. */
static _Atomic bool is_watching;
static _Atomic unsigned unwatched_changes;

/* These are relaxed: they publish nothing. */
static _Atomic int process; /* a child of vfork shares this memory, and is not the process */
static _Atomic bool game_has_stacks;
static _Atomic uintptr_t restorer; /* the code that handlers return to */
static crash_listener *_Atomic on_crash;
static bool (*_Atomic on_protection_fault)(void *address, const char *instruction);

/* Of the crash signals that this thread has passed to the game's handlers. */
static _Thread_local struct {
    uintptr_t highest_frame;
    struct crash last;
} handled;

static _Thread_local struct {
    int signal;
    uintptr_t address;
} explained;

HIDDEN signal_handler signals_entry;
HIDDEN ptrdiff_t signals_choose_stack(struct arrival *arrival);
HIDDEN signal_handler *signals_choose_handler(struct arrival *arrival);
DEFINE_SIGNAL_ENTRY(signals_entry, signals_choose_stack, signals_choose_handler);

static bool is_crash_signal(int number) {
    return (size_t)number < COUNT_OF(names) && *names[number];
}

const char *signals_name(int number) {
    return names[number];
}

static uint64_t bit_of(int number) {
    return UINT64_C(1) << (number - 1);
}

static uint64_t mask_in(const void *set) {
    uint64_t mask;
    memcpy(&mask, set, sizeof mask);
    return mask;
}

uint64_t signals_set_mask(uint64_t mask) {
    uint64_t before = 0;
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

static void set_default(int number) {
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    __sigaction(number, &by_default, NULL);
}

bool signals_are_watched(void) {
    return LOAD_RELAXED(is_watching);
}

bool signals_are_watched_here(void) {
    return signals_are_watched() && os_process_id() == LOAD_RELAXED(process);
}

/* The game's actions. */

static bool exchange_action(int number, const struct kernel_action *wanted,
                            struct kernel_action *earlier) {
    return os_syscall(SYS_rt_sigaction, number, wanted, earlier, sizeof earlier->mask) == 0;
}

static bool is_ignored(const struct kernel_action *action) {
    return (void *)action->handler == (void *)SIG_IGN;
}

static struct kernel_action games_action(int number) {
    for (struct games_action *kept = &games_actions[number];;) {
        unsigned version = kept->version;
        __auto_type copy = &kept->copies[version % 2];
        struct kernel_action action = {
            copy->handler, copy->flags, copy->restorer, {copy->mask[0], copy->mask[1]}};
        if (kept->version == version) return action;
    }
}

static void keep_games_action(int number, const struct kernel_action *action) {
    struct games_action *kept = &games_actions[number];
    __auto_type copy = &kept->copies[(kept->version + 1) % 2];
    copy->handler = action->handler;
    copy->flags = action->flags;
    copy->restorer = action->restorer;
    copy->mask[0] = action->mask[0];
    copy->mask[1] = action->mask[1];
    kept->version++;
    kept->is_replaced = true;
}

/* A stack overflow can be seen only from a signal stack. But a signal stack of the game's is left
 * alone unless the game asked for it, or the process is ending. */
static bool needs_signal_stack(int number, const struct kernel_action *action) {
    return !action->handler || (number == SIGSEGV && !LOAD_RELAXED(game_has_stacks));
}

/* Besides the crash signals, Sumac takes those whose handlers ask for a signal stack, in order to
 * keep them off its own. An ignored signal stays ignored, since other programs inherit that. */
static void stand_in(int number) {
    struct kernel_action games = {0};
    if (games_actions[number].is_replaced || !exchange_action(number, NULL, &games) ||
        games.handler == signals_entry || is_ignored(&games))
        return;
    if (!is_crash_signal(number) && !(games.handler && games.flags & SA_ONSTACK)) return;
    keep_games_action(number, &games);
    struct sigaction ours = {.sa_sigaction = signals_entry};
    ours.sa_flags = (int)(games.flags & (SA_RESTART | SA_ONSTACK | SA_NOCLDSTOP | SA_NOCLDWAIT)) |
                    SA_SIGINFO | (needs_signal_stack(number, &games) ? SA_ONSTACK : 0);
    memset(&ours.sa_mask, 0xff, sizeof games.mask);
    __sigaction(number, &ours, NULL);
}

/* If a handler was set without the shim, it may pass signals on to Sumac's, which must then still
 * stand for the same action. So is_replaced stays set for as long as there is such a handler. */
static void step_aside(int number) {
    struct kernel_action now = {0};
    if (!games_actions[number].is_replaced || !exchange_action(number, NULL, &now)) return;
    if (now.handler == signals_entry) {
        struct kernel_action games = games_action(number);
        games.flags ^=
            (games.flags ^ now.flags) & SA_RESTART; /* siginterrupt may have changed it */
        exchange_action(number, &games, NULL);
    } else if (now.handler && !is_ignored(&now)) {
        return;
    }
    games_actions[number].is_replaced = false;
}

static uint64_t enter(void) {
    uint64_t mask = signals_set_mask(UINT64_MAX);
    os_lock(&lock);
    holds_lock = true;
    return mask;
}

static void leave(uint64_t mask) {
    holds_lock = false;
    os_unlock(&lock);
    signals_set_mask(mask);
}

struct action_change signals_begin_change(int number) {
    KEEP_ERRNO();
    struct action_change change = {.number = number};
    if (number <= 0 || number >= _NSIG || holds_lock) return change;
    unwatched_changes++;
    change.is_counted = !is_watching;
    if (change.is_counted) return change;
    unwatched_changes--;
    change.is_locked = signals_are_watched_here();
    if (!change.is_locked) return change;
    change.mask = enter();
    step_aside(number);
    return change;
}

void signals_end_change(const struct action_change *change) {
    KEEP_ERRNO();
    if (change->is_counted) unwatched_changes--;
    if (!change->is_locked) return;
    stand_in(change->number);
    leave(change->mask);
}

static void renew(int number) {
    struct action_change change = signals_begin_change(number);
    signals_end_change(&change);
}

void signals_note_games_stack(void) {
    if (!EXCHANGE_RELAXED(game_has_stacks, true)) renew(SIGSEGV);
}

void signals_watch(void) {
    KEEP_ERRNO();
    if (!LOAD_RELAXED(process)) STORE_RELAXED(process, os_process_id());
    if (os_process_id() != LOAD_RELAXED(process) || atomic_exchange(&is_watching, true)) return;
    for (int waited = 0; unwatched_changes && waited < CHANGE_PATIENCE_MS; waited++)
        os_sleep_ns(1000000);
    uint64_t mask = enter();
    for (int number = 1; number < _NSIG; number++) stand_in(number);
    leave(mask);
}

void signals_watch_protection(bool (*handler)(void *address, const char *instruction)) {
    STORE_RELAXED(on_protection_fault, handler);
    signals_watch();
}

void signals_set_listener(crash_listener *listener) {
    STORE_RELAXED(on_crash, listener);
    STORE_RELAXED(process, os_process_id());
}

bool signals_would_kill(int number) {
    const uint64_t harmless = bit_of(SIGCHLD) | bit_of(SIGCONT) | bit_of(SIGURG) |
                              bit_of(SIGWINCH) | bit_of(SIGSTOP) | bit_of(SIGTSTP) |
                              bit_of(SIGTTIN) | bit_of(SIGTTOU);
    KEEP_ERRNO();
    struct kernel_action now = {0};
    if (!exchange_action(number, NULL, &now) || harmless & bit_of(number)) return false;
    return !(now.handler == signals_entry ? games_action(number).handler : now.handler);
}

/* Marked frames. The kernel clears uc_link in every frame that it makes, and never reads it. The
 * mark is a pointer there to the frame's own siginfo. */

static bool are_neighbours(const void *info, const void *context) {
    return info != context && (uintptr_t)info - (uintptr_t)context + 4 * KB < 8 * KB;
}

READS_ANYTHING static const siginfo_t *mark_of(const ucontext_t *context) {
    return are_neighbours(context->uc_link, context) ? (siginfo_t *)context->uc_link : NULL;
}

static struct crash crash_of(const siginfo_t *info, const ucontext_t *context) {
    return (struct crash){info->si_signo, info->si_code,
                          info->si_code > 0 ? (uintptr_t)info->si_addr : 0, registers_of(context)};
}

static NOINLINE void mark(siginfo_t *info, ucontext_t *context) {
    context->uc_link = (ucontext_t *)info;
    handled.highest_frame = max_size(handled.highest_frame, (uintptr_t)context);
    handled.last = crash_of(info, context);
}

bool signals_may_be_in_handler(void) {
    return (uintptr_t)__builtin_frame_address(0) < handled.highest_frame;
}

enum frame_kind signals_examine_frame(uintptr_t pc, uintptr_t sp, struct crash *crash) {
    if (pc != LOAD_RELAXED(restorer)) return FRAME_OF_CODE;
    const ucontext_t *context = signal_frame_context(sp);
    if (!mark_of(context) || !is_crash_signal(mark_of(context)->si_signo))
        return FRAME_OF_OTHER_SIGNAL;
    *crash = crash_of(mark_of(context), context);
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

/* Delivery. Every signal is blocked until the game's handler is about to run. */

/* A handler may send its signal again and return. That signal arrives where the first one did, and
 * the first has the story. */
static NOINLINE void tell_listener(const siginfo_t *info, const ucontext_t *context,
                                   bool is_certain) {
    if (!LOAD_RELAXED(on_crash) || !is_crash_signal(info->si_signo) || !signals_are_watched_here())
        return;
    struct crash crash = crash_of(info, context);
    if (crash.code <= 0 && crash.signal == handled.last.signal &&
        crash.registers.pc == handled.last.registers.pc &&
        crash.registers.sp == handled.last.registers.sp)
        crash = handled.last;
    LOAD_RELAXED(on_crash)(&crash, is_certain);
}

/* Whether returning to the instruction brings the fault back. Another thread may have mapped the
 * address during the report. */
static bool will_recur(const siginfo_t *info) {
    int number = info->si_signo, code = info->si_code;
    if ((number == SIGSEGV && code == SEGV_MAPERR) || (number == SIGBUS && code == BUS_ADRERR))
        return !os_is_readable(align_down((uintptr_t)info->si_addr, os_page_size()));
    return (number == SIGSEGV && code == SEGV_ACCERR) || (number == SIGBUS && code == BUS_ADRALN);
}

/* The same signal arrives again once the caller has returned, before any instruction of the game's.
 * So the core dump has the registers and the siginfo that it would have had. A real fault is
 * preferred to a queued one, which an emulator takes for a fault in itself. */
static void take_default_action(const siginfo_t *info, ucontext_t *context) {
    int number = info->si_signo;
    tell_listener(info, context, true);
    set_default(number);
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
                     are_neighbours(arrival->info, arrival->context);
    uint64_t mask = signals_set_mask(UINT64_MAX);
    if (has_frame) tell_listener(arrival->info, arrival->context, true);
    set_default(number);
    struct os_thread_id self = os_this_thread();
    os_syscall(SYS_tgkill, self.process, self.thread, number);
    signals_set_mask(mask & ~bit_of(number));
}

/* The kernel answers a frame that does not fit with a SIGSEGV, whose own frame does not fit either.
 * uc_link tells signals_choose_handler so. */
__attribute__((used)) ptrdiff_t signals_choose_stack(struct arrival *arrival) {
    if (!signal_frame_is_from_kernel(arrival) || !signal_frame_changed_stack(arrival)) return 0;
    struct kernel_action action = games_action((int)arrival->number);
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

/* For SA_RESETHAND. If two threads get the signal at once, only one of them gets the handler. */
static signal_handler *take_handler(int number) {
    struct games_action *kept = &games_actions[number];
    signal_handler *handler = atomic_exchange(&kept->copies[kept->version % 2].handler, NULL);
    if (!is_crash_signal(number)) renew(number);
    return handler;
}

/* Once this handler has returned, abort restores the default action without the shim. So this is
 * the last chance to tell of it. */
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
    struct kernel_action action = games_action(number);
    if (!signal_frame_is_from_kernel(arrival)) {
        if (!action.handler) end_for_caller(arrival);
        return action.handler;
    }
    if (LOAD_RELAXED(restorer) != arrival->return_address)
        STORE_RELAXED(restorer, arrival->return_address);
    bool has_no_room = context->uc_link == context;
    if (is_excused(arrival->info, context)) return NULL;
    if (action.flags & SA_RESETHAND) action.handler = take_handler(number);
    if (!action.handler || has_no_room) return take_default_action(arrival->info, context), NULL;
    if (is_crash_signal(number)) mark(arrival->info, context);
    signals_set_mask(mask_in(&context->uc_sigmask) | mask_in(action.mask) |
                     (action.flags & SA_NODEFER ? 0 : bit_of(number)));
    return action.handler;
}

__attribute__((used)) signal_handler *signals_choose_handler(struct arrival *arrival) {
    signal_handler *handler = prepare_handler(arrival);
    if (!handler || (int)arrival->number != SIGABRT || !signal_frame_is_from_kernel(arrival))
        return handler;
    run_abort_handler(handler, arrival);
    return NULL;
}

/* A child that a crash handler makes is not the process that crashed. */
void signals_after_fork(void) {
    lock = (struct os_lock){0};
    unwatched_changes = 0;
    handled.highest_frame = 0;
    if (LOAD_RELAXED(process)) STORE_RELAXED(process, os_process_id());
}

void signals_reset(void) {
    for (int number = 1; number < (int)COUNT_OF(names); number++)
        if (is_crash_signal(number)) set_default(number);
}
