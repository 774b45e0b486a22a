#include "os/process/signals.h"

#include "os/lock.h"
#include "os/syscall.h"
#include "os/thread.h"

typedef void signal_handler(int number, siginfo_t *info, void *context);

static const struct {
    int number;
    bool is_fault;
    char name[8];
} kinds[] = {{SIGSEGV, true, "SIGSEGV"}, {SIGBUS, true, "SIGBUS"},    {SIGILL, true, "SIGILL"},
             {SIGFPE, true, "SIGFPE"},   {SIGABRT, false, "SIGABRT"}, {SIGTRAP, false, "SIGTRAP"}};
enum { KINDS = COUNT_OF(kinds) };

static struct os_lock lock;

/* The game's, wherever ours stands in for it. The handler reads one without the lock, and needs
 * only the function to be whole. */
static struct sigaction game_actions[KINDS];

/* All relaxed: they publish nothing. A child of vfork shares them, and is not the process. */
static _Atomic int process;
static bool (*_Atomic on_protection_fault)(void *address, const char *instruction);
static void (*_Atomic on_crash)(const struct crash *crash);
static _Atomic bool watches_all, was_handled[KINDS];

static _Thread_local bool is_changing;

/* The signal that this thread last gave to a handler of the game's. That may have left by longjmp,
 * so this is believed only while the thread is still below it on the signal stack. */
static _Thread_local struct {
    const siginfo_t *info;
    const ucontext_t *context;
    uintptr_t frame;
} in_handler;

static _Thread_local struct { uintptr_t pc, sp; } last_reported;

static size_t kind_of(int number) {
    size_t kind = 0;
    while (kind < KINDS && kinds[kind].number != number) kind++;
    return kind;
}

const char *signals_name(int number) {
    return kinds[kind_of(number)].name;
}

static bool is_inside_handler(const ucontext_t *context) {
    uintptr_t sp = registers_of(context).sp;
    return context->uc_stack.ss_size && sp >= (uintptr_t)context->uc_stack.ss_sp &&
           sp < (uintptr_t)in_handler.context &&
           (uintptr_t)in_handler.context - (uintptr_t)context->uc_stack.ss_sp <
               context->uc_stack.ss_size;
}

/* A handler may end the game by raising the signal again, by returning to the fault or by abort.
 * Each is the same crash as the first. */
static NOINLINE void report(const siginfo_t *info, const ucontext_t *context, bool has_handler) {
    if (is_inside_handler(context)) info = in_handler.info, context = in_handler.context;
    struct crash crash = {info->si_signo, info->si_code, (uintptr_t)info->si_addr,
                          registers_of(context), has_handler};
    if (crash.registers.pc == last_reported.pc && crash.registers.sp == last_reported.sp) return;
    last_reported.pc = crash.registers.pc;
    last_reported.sp = crash.registers.sp;
    uint64_t all = UINT64_MAX, before;
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    LOAD_RELAXED(on_crash)(&crash);
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
}

/* A fault comes again when the handler returns, so the core dump is as it would have been. */
static void die(int number, const siginfo_t *info) {
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (info->si_code > 0 && kinds[kind_of(number)].is_fault) return;
    struct os_thread_id self = os_this_thread();
    os_syscall(SYS_tgkill, self.process, self.thread, number);
}

static bool is_excused(int number, const siginfo_t *info, const ucontext_t *context) {
    return number == SIGSEGV && info->si_code == SEGV_ACCERR && LOAD_RELAXED(on_protection_fault) &&
           LOAD_RELAXED(on_protection_fault)(info->si_addr, (char *)registers_of(context).pc);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    size_t kind = kind_of(number);
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    int error = errno;
    signal_handler *handler = __atomic_load_n(&game_actions[kind].sa_sigaction, __ATOMIC_RELAXED);
    /* A handler that was set by a way around the shim may take this one for its predecessor. */
    bool has_come_back = context == in_handler.context && frame < in_handler.frame;
    if (!info || has_come_back) return die(number, &(siginfo_t){0});

    bool is_ours = os_process_id() == LOAD_RELAXED(process);
    if (is_ours && is_excused(number, info, context)) return;
    bool is_first = LOAD_RELAXED(watches_all) && !LOAD_RELAXED(was_handled[kind]);
    if (is_ours && LOAD_RELAXED(on_crash) && (!handler || is_first)) report(info, context, handler);
    errno = error;
    if (!handler) return die(number, info);

    STORE_RELAXED(was_handled[kind], true);
    if (game_actions[kind].sa_flags & SA_RESETHAND)
        __atomic_store_n(&game_actions[kind].sa_sigaction, NULL, __ATOMIC_RELAXED);
    __typeof__(in_handler) outer = in_handler;
    bool is_nested = is_inside_handler(context);
    if (!is_nested) in_handler = (__typeof__(in_handler)){info, context, frame};
    handler(number, info, context); /* one that takes only the number ignores the rest */
    in_handler = is_nested ? outer : (__typeof__(in_handler)){0};
}

static bool is_watched(size_t kind, bool has_handler) {
    if (kinds[kind].number == SIGSEGV && LOAD_RELAXED(on_protection_fault)) return true;
    return LOAD_RELAXED(watches_all) ||
           (LOAD_RELAXED(on_crash) && kinds[kind].is_fault && !has_handler);
}

/* Takes the action that is in place for the game's, and stands in for it. One that ignores the
 * signal stays, since other programs inherit it. */
static void stand_in(size_t kind) {
    struct sigaction action;
    if (__sigaction(kinds[kind].number, NULL, &action) != 0 || action.sa_sigaction == on_signal ||
        action.sa_handler == SIG_IGN || !is_watched(kind, action.sa_handler != SIG_DFL))
        return;
    game_actions[kind] = action;
    action.sa_sigaction = on_signal;
    action.sa_flags = (action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
    __sigaction(kinds[kind].number, &action, NULL);
}

static void enter(sigset_t *mask) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, mask);
    os_lock(&lock);
    is_changing = true;
}

static void leave(const sigset_t *mask) {
    is_changing = false;
    os_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

bool signals_begin_change(int number, sigset_t *mask) {
    size_t kind = kind_of(number);
    if (kind == KINDS || !is_watched(kind, false) || is_changing ||
        os_process_id() != LOAD_RELAXED(process))
        return false;
    KEEP_ERRNO();
    enter(mask);
    struct sigaction action;
    if (__sigaction(number, NULL, &action) == 0 && action.sa_sigaction == on_signal)
        __sigaction(number, &game_actions[kind], NULL);
    return true;
}

void signals_end_change(int number, const sigset_t *mask) {
    KEEP_ERRNO();
    stand_in(kind_of(number));
    leave(mask);
}

static void start_watching(void) {
    KEEP_ERRNO();
    sigset_t mask;
    enter(&mask);
    STORE_RELAXED(process, os_process_id());
    for (size_t kind = 0; kind < KINDS; kind++) stand_in(kind);
    leave(&mask);
}

void signals_watch_protection(bool (*handler)(void *address, const char *instruction)) {
    STORE_RELAXED(on_protection_fault, handler);
    start_watching();
}

void signals_watch_unhandled_faults(void (*handler)(const struct crash *crash)) {
    STORE_RELAXED(on_crash, handler);
    start_watching();
}

void signals_watch_crashes(void (*handler)(const struct crash *crash)) {
    STORE_RELAXED(watches_all, true);
    signals_watch_unhandled_faults(handler);
}

void signals_after_fork(void) {
    lock = (struct os_lock){0};
    if (LOAD_RELAXED(process)) STORE_RELAXED(process, os_process_id());
}

void signals_reset(void) {
    for (size_t kind = 0; kind < KINDS; kind++)
        __sigaction(kinds[kind].number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}
