#include "os/signals/actions.h"

#include "os/clock.h"
#include "os/lock.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <string.h>

/* How long the start of the watch waits for calls of sigaction that began before it. The wait needs
 * a limit because a handler may have jumped out of such a call, which then never ends. */
enum { CHANGE_PATIENCE_MS = 200 };

static const char names[][8] = {
    [SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",   [SIGILL] = "SIGILL",
    [SIGFPE] = "SIGFPE",   [SIGABRT] = "SIGABRT", [SIGTRAP] = "SIGTRAP"};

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

/* signals_begin_change raises `unwatched_changes` and then reads `is_watching`.
 * signals_replace_actions sets `is_watching` and then reads `unwatched_changes`. Accesses are
 * sequentially consistent, so at least one side sees the other. */
static _Atomic bool is_watching;
static _Atomic unsigned unwatched_changes;

/* Set before `is_watching`, and sequentially consistent, so whoever sees the watch sees it too. */
static signal_handler *_Atomic our_handler;

/* These are relaxed: they publish nothing. */
static _Atomic int process; /* the game's pid, to recognise a child of vfork */
static _Atomic bool game_has_stacks, takes_endings;

bool signals_is_crash(int number) {
    return (size_t)number < COUNT_OF(names) && *names[number];
}

bool signals_is_ending(int number) {
    return number == SIGTERM || number == SIGINT || number == SIGHUP;
}

const char *signals_name(int number) {
    return names[number];
}

uint64_t signals_set_mask(uint64_t mask) {
    uint64_t before = 0;
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &before, sizeof mask);
    return before;
}

void signals_set_default(int number) {
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    __sigaction(number, &by_default, NULL);
}

bool signals_are_watched(void) {
    return LOAD_RELAXED(is_watching);
}

bool signals_are_watched_here(void) {
    return signals_are_watched() && os_process_id() == LOAD_RELAXED(process);
}

static bool exchange_action(int number, const struct kernel_action *wanted,
                            struct kernel_action *earlier) {
    return os_syscall(SYS_rt_sigaction, number, wanted, earlier, sizeof earlier->mask) == 0;
}

static bool is_ignored(const struct kernel_action *action) {
    return (void *)action->handler == (void *)SIG_IGN;
}

struct kernel_action signals_games_action(int number) {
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

/* Whether Sumac's handler should ask for a signal stack although the game's action does not. A
 * stack overflow can be seen only from a signal stack. But Sumac stays off the game's own signal
 * stacks, unless the action is the default and so ends the process. */
static bool needs_signal_stack(int number, const struct kernel_action *action) {
    return !action->handler || (number == SIGSEGV && !LOAD_RELAXED(game_has_stacks));
}

/* Whether Sumac should stand in for this action. Besides the crash signals, it takes every signal
 * whose handler asks for a signal stack, in order to keep that handler off Sumac's hidden stack. It
 * takes no ending signal in a namespace's first process, to which the kernel does not apply the
 * default action. */
static bool is_wanted(int number, const struct kernel_action *action) {
    if (signals_is_crash(number) || (action->handler && action->flags & SA_ONSTACK)) return true;
    return signals_is_ending(number) && LOAD_RELAXED(takes_endings) &&
           (!action->handler || action->flags & SA_RESETHAND) && os_process_id() != 1;
}

/* An ignored signal stays ignored, since other programs inherit that. */
static void stand_in(int number) {
    struct kernel_action games = {0};
    if (games_actions[number].is_replaced || !exchange_action(number, NULL, &games) ||
        games.handler == our_handler || is_ignored(&games) || !is_wanted(number, &games))
        return;
    keep_games_action(number, &games);
    struct sigaction ours = {.sa_sigaction = our_handler};
    ours.sa_flags = (int)(games.flags & (SA_RESTART | SA_ONSTACK | SA_NOCLDSTOP | SA_NOCLDWAIT)) |
                    SA_SIGINFO | (needs_signal_stack(number, &games) ? SA_ONSTACK : 0);
    memset(&ours.sa_mask, 0xff, sizeof games.mask);
    __sigaction(number, &ours, NULL);
}

/* Puts the game's own action back in the kernel. A handler that was set without the shim may pass
 * signals on to Sumac's handler, which must then still stand for the same action. So is_replaced
 * stays set for as long as there is such a handler. */
static void step_aside(int number) {
    struct kernel_action now = {0};
    if (!games_actions[number].is_replaced || !exchange_action(number, NULL, &now)) return;
    if (now.handler == our_handler) {
        struct kernel_action games = signals_games_action(number);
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

void signals_take_endings(void) {
    if (EXCHANGE_RELAXED(takes_endings, true)) return;
    for (int number = 1; number < _NSIG; number++)
        if (signals_is_ending(number)) renew(number);
}

void signals_replace_actions(signal_handler *handler) {
    KEEP_ERRNO();
    our_handler = handler;
    if (!LOAD_RELAXED(process)) STORE_RELAXED(process, os_process_id());
    if (os_process_id() != LOAD_RELAXED(process) || atomic_exchange(&is_watching, true)) return;
    for (int waited = 0; unwatched_changes && waited < CHANGE_PATIENCE_MS; waited++)
        os_sleep_ns(1000000);
    uint64_t mask = enter();
    for (int number = 1; number < _NSIG; number++) stand_in(number);
    leave(mask);
}

void signals_note_process(void) {
    STORE_RELAXED(process, os_process_id());
}

signal_handler *signals_take_handler(int number) {
    struct games_action *kept = &games_actions[number];
    signal_handler *handler = atomic_exchange(&kept->copies[kept->version % 2].handler, NULL);
    if (!signals_is_crash(number)) renew(number);
    return handler;
}

bool signals_would_kill(int number) {
    const uint64_t harmless = signals_bit(SIGCHLD) | signals_bit(SIGCONT) | signals_bit(SIGURG) |
                              signals_bit(SIGWINCH) | signals_bit(SIGSTOP) | signals_bit(SIGTSTP) |
                              signals_bit(SIGTTIN) | signals_bit(SIGTTOU);
    KEEP_ERRNO();
    struct kernel_action now = {0};
    if (!exchange_action(number, NULL, &now) || harmless & signals_bit(number)) return false;
    return !(now.handler == our_handler ? signals_games_action(number).handler : now.handler);
}

void signals_actions_after_fork(void) {
    lock = (struct os_lock){0};
    unwatched_changes = 0;
    if (LOAD_RELAXED(process)) STORE_RELAXED(process, os_process_id());
}

void signals_reset(void) {
    for (int number = 1; number < (int)COUNT_OF(names); number++)
        if (signals_is_crash(number)) signals_set_default(number);
}
