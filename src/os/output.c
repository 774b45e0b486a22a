#include "os/output.h"

#include "os/files/file.h"
#include "os/syscall.h"
#include "os/thread.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct stat first_stderr;
static char first_stderr_path[256]; /* empty unless it is a terminal, a plain file or a pipe */

static int write_fully(int descriptor, const char *data, size_t size) {
    while (size) {
        long written = os_syscall(SYS_write, descriptor, data, size);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return written ? errno : EIO;
        data += written;
        size -= (size_t)written;
    }
    return 0;
}

/* Discards the signal that a failed write raised, unless the game had one pending already. */
static void discard_signal(int signal_number, const sigset_t *pending_before) {
    if (sigismember(pending_before, signal_number)) return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    os_syscall(SYS_rt_sigtimedwait, &only, NULL, &(struct timespec){0}, _NSIG / 8);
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
    if (error == EPIPE || error == EFBIG)
        discard_signal(error == EPIPE ? SIGPIPE : SIGXFSZ, &signals);
    pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
    return error;
}

static bool stat_stderr(struct stat *status) {
    KEEP_ERRNO();
    return fstat(STDERR_FILENO, status) == 0;
}

/* A pipe has no path, and can be opened again only through the game's own descriptor 2 in /proc.
 * The control thread needs that, since it has a descriptor table of its own. */
void os_remember_stderr(void) {
    KEEP_ERRNO();
    if (!stat_stderr(&first_stderr)) return;
    struct text path = text_in(first_stderr_path, sizeof first_stderr_path);
    if (S_ISFIFO(first_stderr.st_mode)) text_add(&path, "/proc/%d/fd/2", os_process_id());
    if (S_ISREG(first_stderr.st_mode) || S_ISCHR(first_stderr.st_mode))
        file_read_link("/proc/self/fd/2", first_stderr_path, sizeof first_stderr_path);
}

static bool is_first_stderr(const struct stat *status) {
    return status->st_dev == first_stderr.st_dev && status->st_ino == first_stderr.st_ino;
}

bool os_stderr_is_usable(void) {
    struct stat now;
    if (!stat_stderr(&now)) return false;
    if (is_first_stderr(&now)) return true;
    KEEP_ERRNO();
    return isatty(STDERR_FILENO);
}

bool os_stderr_has_room(void) {
    KEEP_ERRNO();
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    return os_syscall(SYS_ppoll, &output, 1, (long[2]){0}, NULL, 0) != 0;
}

int os_open_stderr(void) {
    if (os_stderr_is_usable()) return STDERR_FILENO;
    KEEP_ERRNO();
    struct stat status;
    if (stat(first_stderr_path, &status) != 0 || !is_first_stderr(&status)) return -1;
    int opened = (int)os_syscall(SYS_openat, AT_FDCWD, first_stderr_path,
                                 O_WRONLY | (S_ISFIFO(status.st_mode) ? O_NONBLOCK : O_APPEND) |
                                     O_NOCTTY | O_CLOEXEC | O_LARGEFILE);
    if (opened < 0 || opened > STDERR_FILENO) return opened;
    /* A low number would be mistaken for one of the game's streams. */
    int raised = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    os_syscall(SYS_close, opened);
    return raised;
}

void os_close_stderr(int descriptor) {
    KEEP_ERRNO();
    if (descriptor > STDERR_FILENO) os_syscall(SYS_close, descriptor);
}

static void print_line(const char *format, va_list arguments) {
    char buffer[768];
    struct text line = text_in(buffer, sizeof buffer);
    text_add(&line, "sumac: ");
    text_add_list(&line, format, arguments);
    text_hide_controls(buffer, line.length);
    buffer[line.length] = '\n';
    int descriptor = os_open_stderr();
    if (descriptor >= 0) os_write_all(descriptor, buffer, line.length + 1);
    os_close_stderr(descriptor);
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

/* Older headers lack this declaration. See old_glibc.c. */
#if !__GLIBC_PREREQ(2, 32)
const char *strerrordesc_np(int error);
#endif

const char *os_error_text(int error) {
    if (error == ECANCELED) return "its helper process was killed";
    if (error == ETIMEDOUT) return "it took too long";
    if (error == EDEADLK) return "this thread was interrupted inside Sumac; let it run on first";
    const char *text = strerrordesc_np(error);
    return text ? text : "The system refused";
}
