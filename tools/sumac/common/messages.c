#include "common/common.h"
#include "symbols/escape.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void complain_list(const char *format, va_list arguments) {
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    progress_clear();
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = safe_text(*line);
        fprintf(stderr, "%s%s\n", line == lines ? "sumac: " : "       ", safe);
    }
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain_list(format, arguments);
    va_end(arguments);
}

int complain_of(const GError *error) {
    complain("%s", error->message);
    return EXIT_FAILURE;
}

int complain_of_usage(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
    return EXIT_USAGE;
}

/* GLib leaves "--" in place when an operand after it starts with a dash. */
static void drop_separator(int *argc, char **argv) {
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], "--") != 0) continue;
        memmove(&argv[i], &argv[i + 1], (size_t)(*argc - i - 1) * sizeof *argv);
        argv[--*argc] = NULL;
        return;
    }
}

void parse_arguments(int *argc, char ***argv, const char *operands, const char *summary,
                     const GOptionEntry *entries) {
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_autoptr(GError) error = NULL;
    g_option_context_set_summary(context, summary);
    if (entries) g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, argc, argv, &error))
        exit(complain_of_usage("%s", error->message));
    drop_separator(argc, *argv);
}

char *safe_text(const char *text) {
    GString *safe = g_string_new(NULL);
    escape_for_terminal(safe, text);
    return g_string_free(safe, false);
}

struct size_text size_text(uint64_t bytes) {
    static const char *const units[] = {"B", "KB", "MB", "GB", "TB", "PB", "EB"};
    struct size_text result;
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024; unit++) value /= 1024;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return result;
}

bool wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(refusal && *refusal) && g_strcmp0(getenv("TERM"), "dumb");
}
