/* Writing without harm to the game. */
#include "kit/death.h"
#include "os/output.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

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
