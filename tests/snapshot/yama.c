/* Preloaded into a game and the command, this stands in for Yama's default rule on a kernel without
 * it: the command may trace the game only while the game names it. YAMA_LOG is a file with a line
 * for each tracer that was named. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINE = 12, SEIZE = 0x4206 };

typedef long call(long, long, long, long, long, long, long);
#define WRAPPER(name)                                                                              \
    call wrapped_##name __asm__(#name);                                                            \
    long wrapped_##name(long a, long b, long c, long d, long e, long f, long g)
#define PASS_ON(name) ((call *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f, g)

static int open_log(int flags) {
    const char *path = getenv("YAMA_LOG");
    return path ? open(path, flags, 0600) : -1;
}

static long name_tracer(long tracer) {
    char line[LINE + 1];
    snprintf(line, sizeof line, "%11d\n", (int)tracer);
    int log = open_log(O_WRONLY | O_APPEND | O_CREAT);
    bool written = write(log, line, LINE) == LINE;
    close(log);
    return written ? 0 : -1;
}

static bool is_refused(void) {
    char line[LINE + 1] = "";
    int log = open_log(O_RDONLY);
    bool is_named = lseek(log, -LINE, SEEK_END) >= 0 && read(log, line, LINE) == LINE &&
                    (strtol(line, NULL, 10) == getpid() || strtol(line, NULL, 10) == -1);
    close(log);
    errno = EPERM;
    return !is_named;
}

WRAPPER(syscall) {
    return a == SYS_prctl && (int)b == PR_SET_PTRACER ? name_tracer(c) : PASS_ON(syscall);
}

WRAPPER(prctl) {
    return (int)a == PR_SET_PTRACER ? name_tracer(b) : PASS_ON(prctl);
}

WRAPPER(ptrace) {
    return (int)a == SEIZE && is_refused() ? -1 : PASS_ON(ptrace);
}

WRAPPER(process_vm_readv) {
    return is_refused() ? -1 : PASS_ON(process_vm_readv);
}
