#include "common/out_of_memory.h"

#include "common/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void give_up(void) {
    static const char message[] = "sumac: out of memory. Any earlier file is intact; free some "
                                  "memory, or raise the limit on it (ulimit -v)\n";
    output_abandon();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void on_glib_error(const char *domain, GLogLevelFlags level, const char *message,
                          void *data) {
    if (strstr(message, "failed to allocate")) give_up();
    g_log_default_handler(domain, level, message, data);
}

/* GLib may have no memory to report with, and some parts of it abort without a report. */
static void on_abort(int number) {
    if (errno == ENOMEM) give_up();
    raise(number);
}

void exit_when_out_of_memory(void) {
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL | G_LOG_FLAG_RECURSION,
                      on_glib_error, NULL);
    static const int signals[] = {SIGABRT, SIGTRAP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action; /* one that is ignored stays so, for the program of `sumac run` */
        if (sigaction(signals[i], NULL, &action) != 0 || action.sa_handler != SIG_DFL) continue;
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_abort, .sa_flags = SA_RESETHAND},
                  NULL);
    }
}
