/* The waits that a snapshot must not interrupt, because Linux cannot resume them if they have a
 * timeout. All are passed through. The scan cannot read the registers of a thread in such a wait.
 * So each function first saves the callee-saved registers on the stack, where the scan finds them.
 * The caller keeps nothing in the other registers. */
#include "shim/next.h"

/* Every argument and result fits in a word. Arguments that a call lacks are passed on unused. */
typedef long wait_function(long, long, long, long, long, long);

#define WITH_REGISTERS_SAVED(name)                                                                 \
    FIND_NEXT(name)                                                                                \
    EXPORT WEAK wait_function name;                                                                \
    long name(long a, long b, long c, long d, long e, long f) {                                    \
        __builtin_unwind_init();                                                                   \
        long result = NEXT(name)(a, b, c, d, e, f);                                                \
        __asm__ volatile("" : "+r"(result)); /* a tail call would give up the frame */             \
        return result;                                                                             \
    }

WITH_REGISTERS_SAVED(epoll_wait)
WITH_REGISTERS_SAVED(epoll_pwait)
WITH_REGISTERS_SAVED(sigtimedwait)
WITH_REGISTERS_SAVED(semtimedop)
WITH_REGISTERS_SAVED(recv)
WITH_REGISTERS_SAVED(recvfrom)
WITH_REGISTERS_SAVED(recvmsg)
