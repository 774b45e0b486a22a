/* Formatting against snprintf, and writing without harm to the game. */
#include "kit/death.h"
#include "os/text.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* At every capacity, so that cutting is tried at every place. */
static PRINTF_LIKE(1, 2) void require_like_snprintf(const char *format, ...) {
    for (size_t capacity = 0; capacity < 100; capacity++) {
        char ours[101], theirs[101];
        memset(ours, '#', sizeof ours);
        memset(theirs, '#', sizeof theirs);
        va_list arguments;
        va_start(arguments, format);
        struct text text = text_in(ours, capacity);
        text_add_list(&text, format, arguments);
        va_end(arguments);
        va_start(arguments, format);
        vsnprintf(theirs, capacity, format, arguments);
        va_end(arguments);
        if (memcmp(ours, theirs, sizeof ours) != 0 || (capacity && text.length != strlen(ours)))
            cr_assert_fail("%s in %zu bytes gave %.100s", format, capacity, ours);
    }
}

Test(text, formats_as_snprintf_does) {
    require_like_snprintf("%d %d %d %u %x 100%%", 0, INT_MIN, INT_MAX, UINT_MAX, 0xbeefu);
    require_like_snprintf("%ld %lu %zu", LONG_MIN, ULONG_MAX, SIZE_MAX);
    require_like_snprintf("%lld %llu %016llx", LLONG_MIN, ULLONG_MAX, 0xabcULL);
    require_like_snprintf("[%8d] [%-8d] [%2d] [%08u]", -12, -12, 12345, 12u);
    require_like_snprintf("[%s] [%6s] [%-6s] [%c] %p", "", "ab", "ab", 'x', (void *)0x1230);
    require_like_snprintf("[%.*s] [%.*s] [%.*s]", 2, "abc", 9, "abc", 0, "abc");
}

static bool is_blocked_or_pending(int signal_number) {
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    return sigismember(&blocked, signal_number) || sigismember(&pending, signal_number);
}

static int broken_pipe(void) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    close(ends[0]);
    signal(SIGPIPE, SIG_DFL);
    return ends[1];
}

Test(output, a_broken_pipe_is_an_error_and_no_signal) {
    int descriptor = broken_pipe();
    cr_assert((errno = EDOM, os_write_all(descriptor, "x", 1) == EPIPE && errno == EDOM));
    cr_assert_not(is_blocked_or_pending(SIGPIPE));
}

Test(output, a_signal_that_the_game_had_waiting_is_left_for_it) {
    int descriptor = broken_pipe();
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGPIPE);
    sigprocmask(SIG_BLOCK, &only, NULL);
    raise(SIGPIPE);
    cr_assert_eq(os_write_all(descriptor, "x", 1), EPIPE);
    cr_assert_eq(sigtimedwait(&only, NULL, &(struct timespec){0}), SIGPIPE);
}

Test(output, a_file_size_limit_is_an_error_and_no_signal) {
    int file = memfd_create("output", 0);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    int error = os_write_all(file, "too long", 8);
    setrlimit(RLIMIT_FSIZE, &before);
    cr_assert_eq(error, EFBIG);
    cr_assert_not(is_blocked_or_pending(SIGXFSZ));
}

static void say_a_long_line_and_die(void) {
    os_fatal("tab\there %2000s", "end");
}

Test(output, a_message_is_one_clean_line_however_long) {
    struct death death = death_of(say_a_long_line_and_die);
    cr_assert_eq(death.signal, SIGABRT);
    cr_assert_eq(strncmp(death.said, "sumac: tab?here ", 16), 0);
    cr_assert_str_eq(strchr(death.said, '\n'), "\n");
}

Test(output, nothing_is_written_into_a_file_that_has_taken_descriptor_two) {
    os_remember_stderr();
    int saved = dup(STDERR_FILENO), file = memfd_create("saved game", 0);
    dup2(file, STDERR_FILENO);
    os_message("hello");
    dup2(saved, STDERR_FILENO);
    cr_assert_eq(lseek(file, 0, SEEK_END), 0);
}
