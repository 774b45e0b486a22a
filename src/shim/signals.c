/* The names that set a signal's action. All are passed through, with the game's own action in
 * place of any that Sumac has put ahead of it. */
#include "os/process/signals.h"
#include "shim/next.h"

#define WITH_GAMES_ACTION(type, name, parameters, ...)                                             \
    FIND_NEXT(name)                                                                                \
    EXPORT WEAK type name parameters {                                                             \
        __typeof__(name) *next = NEXT(name);                                                       \
        sigset_t mask;                                                                             \
        if (!signals_begin_change(sig, &mask)) return next(__VA_ARGS__);                           \
        type result = next(__VA_ARGS__);                                                           \
        signals_end_change(sig, &mask);                                                            \
        return result;                                                                             \
    }

WITH_GAMES_ACTION(int, sigaction, (int sig, const struct sigaction *act, struct sigaction *oact),
                  sig, act, oact)
WITH_GAMES_ACTION(sighandler_t, signal, (int sig, sighandler_t handler), sig, handler)

/* This is what strict ISO C calls for signal. */
WITH_GAMES_ACTION(sighandler_t, __sysv_signal, (int sig, sighandler_t handler), sig, handler)
