#include "common/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { FIRST_UPDATE_US = 300000, UPDATE_INTERVAL_US = 100000 };

static bool disabled, showing;
static gint64 next_update;

void progress_show(const char *activity, uint64_t done, uint64_t total) {
    if (disabled) return;
    gint64 now = g_get_monotonic_time();
    if (!next_update) {
        disabled = !isatty(STDERR_FILENO);
        next_update = now + FIRST_UPDATE_US;
    }
    if (now < next_update) return;
    next_update = now + UPDATE_INTERVAL_US;
    showing = true;
    if (total)
        fprintf(stderr, "\r%s: %.0f%%\033[K", activity, 100.0 * (double)done / (double)total);
    else
        fprintf(stderr, "\r%s...\033[K", activity);
}

void progress_clear(void) {
    if (showing) fputs("\r\033[K", stderr);
    showing = false;
}

void progress_disable(void) {
    disabled = true;
}
