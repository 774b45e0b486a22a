/* Runs Criterion's tests under TSan, where its own runner cannot start: that maps memory at fixed
 * addresses which TSan keeps for itself. This one forks for each test, and takes the place of the
 * few functions that the macros call. Arguments, if there are any, name the suites to run. */
#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 101, SKIPPED = 102, TIMEOUT_S = 600 };

/* The linker defines these around the sections that the macros fill. */
extern struct criterion_test *__start_cr_tst[], *__stop_cr_tst[];
extern __attribute__((weak)) struct criterion_suite *__start_cr_sts[], *__stop_cr_sts[];

static const struct criterion_test_extra_data *test_data, *suite_data;
static _Atomic bool has_failed;

static void call(void (*function)(void)) {
    if (function) function();
}

void criterion_internal_test_setup(void) {
    call(suite_data->init);
    call(test_data->init);
}

void criterion_internal_test_main(void (*body)(void)) {
    body();
}

void criterion_internal_test_teardown(void) {
    call(test_data->fini);
    call(suite_data->fini);
}

void criterion_send_assert(struct criterion_assert_stats *stats) {
    if (stats->passed) return;
    has_failed = true;
    printf("%s:%u: %s\n", stats->file, stats->line, stats->message);
}

void cri_asserts_passed_incr(void) {}

void criterion_abort_test(void) {
    _exit(FAILED);
}

void criterion_skip_test(const char *format, ...) {
    (void)format;
    _exit(has_failed ? FAILED : SKIPPED);
}

static const struct criterion_test_extra_data *suite_named(const char *name) {
    static const struct criterion_test_extra_data none;
    for (struct criterion_suite **suite = __start_cr_sts; suite < __stop_cr_sts; suite++)
        if (*suite && strcmp((*suite)->name, name) == 0) return (*suite)->data;
    return &none;
}

static bool passes(const struct criterion_test *test) {
    test_data = test->data;
    suite_data = suite_named(test->category);
    if (test_data->disabled || suite_data->disabled) return true;
    pid_t child = fork();
    if (!child) {
        alarm(TIMEOUT_S);
        if (test_data->signal) signal(test_data->signal, SIG_DFL);
        test->test();
        exit(has_failed ? FAILED : 0);
    }
    int status = -1;
    if (waitpid(child, &status, 0) != child) return false;
    if (WIFSIGNALED(status)) return WTERMSIG(status) == test_data->signal;
    return WEXITSTATUS(status) == SKIPPED ||
           (!test_data->signal && WEXITSTATUS(status) == test_data->exit_code);
}

static bool is_chosen(const char *suite, char **names) {
    for (char **name = names; *name; name++)
        if (strcmp(*name, suite) == 0) return true;
    return !*names;
}

int main(int count, char **arguments) {
    (void)count;
    setvbuf(stdout, NULL, _IONBF, 0);
    int ran = 0, failed = 0;
    for (struct criterion_test **test = __start_cr_tst; test < __stop_cr_tst; test++) {
        if (!*test || !is_chosen((*test)->category, arguments + 1)) continue;
        ran++;
        if (passes(*test)) continue;
        printf("FAILED: %s::%s\n", (*test)->category, (*test)->name);
        failed++;
    }
    printf("%d tests, %d failed\n", ran, failed);
    return failed || !ran;
}
