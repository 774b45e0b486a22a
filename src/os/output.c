/* Writing from inside someone else's process. */
#include "os/text.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static struct stat first_stderr;

static int write_fully(int descriptor, const char *data, size_t size) {
    while (size) {
        long written = syscall(SYS_write, descriptor, data, size);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return written ? errno : EIO;
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

/* Takes the signal that a failed write raised, unless the game had one waiting already. */
static void swallow(int signal_number, const sigset_t *pending_before) {
    if (sigismember(pending_before, signal_number)) return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    syscall(SYS_rt_sigtimedwait, &only, NULL, &(struct timespec){0}, _NSIG / 8);
}

int os_write_all(int descriptor, const void *data, size_t size) {
    KEEP_ERRNO();
    sigset_t signals, mask_before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &mask_before);
    sigpending(&signals);
    int error = write_fully(descriptor, data, size);
    if (error == EPIPE || error == EFBIG) swallow(error == EPIPE ? SIGPIPE : SIGXFSZ, &signals);
    pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
    return error;
}

static bool stat_stderr(struct stat *status) {
    KEEP_ERRNO();
    return fstat(STDERR_FILENO, status) == 0;
}

void os_remember_stderr(void) {
    stat_stderr(&first_stderr);
}

bool os_stderr_is_usable(void) {
    struct stat now;
    if (!stat_stderr(&now)) return false;
    if (now.st_dev == first_stderr.st_dev && now.st_ino == first_stderr.st_ino) return true;
    KEEP_ERRNO();
    return isatty(STDERR_FILENO);
}

static void print_line(const char *format, va_list arguments) {
    if (!os_stderr_is_usable()) return;
    char buffer[768];
    struct text line = text_in(buffer, sizeof buffer);
    text_add(&line, "sumac: ");
    text_add_list(&line, format, arguments);
    for (size_t i = 0; i < line.length; i++)
        if ((unsigned char)buffer[i] < ' ' || buffer[i] == '\x7f') buffer[i] = '?';
    buffer[line.length] = '\n';
    os_write_all(STDERR_FILENO, buffer, line.length + 1);
}

void os_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void os_fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    abort();
}
