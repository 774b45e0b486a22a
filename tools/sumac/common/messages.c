#include "common/messages.h"

#include "common/progress.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>

static void print_lines(const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    progress_clear();
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = safe_text(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "sumac: " : "       ", safe);
    }
}

void print_message(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_lines(format, arguments);
    va_end(arguments);
}

int print_error(const GError *error) {
    print_message("%s", error->message);
    return EXIT_FAILURE;
}

int usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_lines(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
    return EXIT_USAGE;
}

bool fail_with(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(g_quark_from_static_string("sumac"), 0, format, arguments));
    va_end(arguments);
    return false;
}
