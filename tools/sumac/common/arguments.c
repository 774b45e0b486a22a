#include "common/arguments.h"

#include "common/messages.h"
#include "format/level.h"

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

/* GLib sets a switch whatever value it is given, even "no". */
void refuse_value_of_switch(const char *word, const GOptionEntry *entries) {
    static const char *const yes[] = {"yes", "true", "on", "1", NULL};
    for (; entries && entries->long_name; entries++) {
        g_autofree char *start = g_strconcat("--", entries->long_name, "=", NULL);
        if (entries->arg != G_OPTION_ARG_NONE || !g_str_has_prefix(word, start)) continue;
        g_autofree char *value = g_ascii_strdown(word + strlen(start), -1);
        if (!g_strv_contains(yes, value))
            exit(usage_error("--%s takes no value; to turn it off, leave it out",
                             entries->long_name));
    }
}

void parse_arguments(int *argc, char ***argv, const char *operands, const char *summary,
                     const GOptionEntry *entries) {
    g_autoptr(GOptionContext) context = g_option_context_new(operands);
    g_autoptr(GError) error = NULL;
    g_option_context_set_summary(context, summary);
    if (entries) g_option_context_add_main_entries(context, entries, NULL);
    for (int i = 1; i < *argc && strcmp((*argv)[i], "--") != 0; i++)
        refuse_value_of_switch((*argv)[i], entries);
    if (!g_option_context_parse(context, argc, argv, &error))
        exit(usage_error("%s", error->message));
    drop_separator(argc, *argv);
}

uint64_t read_size(const char *option, const char *text) {
    static const char units[] = "kmgt";
    g_autoptr(GRegex) form =
        g_regex_new("^ *([0-9]{1,15}(?:\\.[0-9]+)?) *(?:([kmgt])(?:i?b)?|b|bytes?)? *$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(form, text, 0, &match)) {
        g_autofree char *unit = g_match_info_fetch(match, 2);
        long power = unit && *unit ? strchr(units, g_ascii_tolower(*unit)) - units + 1 : 0;
        double bytes = g_ascii_strtod(text, NULL) * (double)(1ULL << 10 * power);
        /* A fraction needs a unit, because in some languages "1.000" means a thousand. */
        if (bytes < 0x1p63 && (power || !strchr(text, '.'))) return (uint64_t)bytes;
    }
    exit(usage_error("%s takes a size such as 512, 4K or 1.5MB, and not '%s'", option, text));
}

uint32_t level_named(const char *name) {
    uint32_t level = 0;
    while (level < LEVEL_COUNT && g_ascii_strcasecmp(name, level_name(level)) != 0) level++;
    return level;
}
