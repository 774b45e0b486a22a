#include "common/arguments.h"

#include "common/messages.h"

#include <stdlib.h>
#include <string.h>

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
        exit(usage_error("%s", error->message));
    drop_separator(argc, *argv);
}
