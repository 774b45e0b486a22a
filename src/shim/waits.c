/* The waits that a snapshot may not stop, because Linux cannot resume one that has a timeout. All
 * are passed through. The scan cannot read such a thread's registers, so each function first saves
 * on the stack those that its caller expects to be preserved. The caller has no use for the rest.
 */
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
