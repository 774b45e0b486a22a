/* The names that set a signal's action or stack, and those by which a handler can end the process.
 * All are passed through. */
#include "api/crash.h"
#include "api/exit.h"
#include "os/signals/actions.h"
#include "os/signals/signal_stack.h"
#include "shim/next.h"

#include <stdlib.h>
#include <unistd.h>

#define WITH_GAMES_ACTION(type, name, parameters, ...)                                             \
    FIND_NEXT(name)                                                                                \
    EXPORT WEAK type name parameters {                                                             \
        __typeof__(name) *next = NEXT(name);                                                       \
        struct action_change change = signals_begin_change(sig);                                   \
        type result = next(__VA_ARGS__);                                                           \
        signals_end_change(&change);                                                               \
        return result;                                                                             \
    }

WITH_GAMES_ACTION(int, sigaction, (int sig, const struct sigaction *act, struct sigaction *oact),
                  sig, act, oact)
WITH_GAMES_ACTION(sighandler_t, signal, (int sig, sighandler_t handler), sig, handler)

/* This is what strict ISO C calls for signal. */
WITH_GAMES_ACTION(sighandler_t, __sysv_signal, (int sig, sighandler_t handler), sig, handler)

FIND_NEXT(sigaltstack)

EXPORT WEAK int sigaltstack(const stack_t *ss, stack_t *oss) {
    if (ss) signals_note_games_stack();
    int result = NEXT(sigaltstack)(ss, oss);
    if (result == 0) signal_stack_follow_game(ss, oss);
    return result;
}

FIND_NEXT(raise)
FIND_NEXT(kill)

EXPORT WEAK int raise(int sig) {
    crash_before_sending(0, sig);
    return NEXT(raise)(sig);
}

EXPORT WEAK int kill(pid_t pid, int sig) {
    crash_before_sending(pid, sig);
    return NEXT(kill)(pid, sig);
}

/* Each of these functions has another name in C, which is not declared noreturn. So it ends in a
 * tail call, and appears in no stack of the game's exit handlers. It keeps nothing in its frame,
 * where an unused word might still hold one of the game's old pointers when the stack is
 * scanned. */
#define ENDS_PROCESS(name, prepare)                                                                \
    FIND_NEXT(name)                                                                                \
    static NOINLINE void call_next_##name(int status) {                                            \
        ((void (*)(int))next_definition(#name, &next_##name))(status);                             \
    }                                                                                              \
    EXPORT WEAK void pass_on_##name(int status) __asm__(#name);                                    \
    void pass_on_##name(int status) {                                                              \
        call_next_##name(prepare(status));                                                         \
    }

ENDS_PROCESS(exit, exit_with_handlers)
ENDS_PROCESS(quick_exit, exit_with_quick_handlers)
ENDS_PROCESS(_exit, exit_without_handlers)
ENDS_PROCESS(_Exit, exit_without_handlers)
