/* Raises SIGUSR1 at each system call of Sumac's, once the program has a handler for it. */
#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>

/* libc's other name for sigaction. The plain one leads to Sumac, which makes system calls. */
int __sigaction(int number, const struct sigaction *wanted, struct sigaction *earlier);

long wrapped(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long wrapped(long number, long a, long b, long c, long d, long e, long f) {
    static __typeof__(wrapped) *real;
    if (!real) real = dlsym(RTLD_NEXT, "syscall");
    struct sigaction action;
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    if (__sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
        !sigismember(&blocked, SIGUSR1))
        raise(SIGUSR1);
    return real(number, a, b, c, d, e, f);
}
