#include "common/loader_variables.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "SUMAC_GAME_"

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

/* Whether `entry` is a hidden variable that has been set again under its real name, as gdb's `set
 * environment` does. The new value wins. */
static bool is_superseded(const char *entry) {
    if (!starts_with(entry, PREFIX "LD_")) return false;
    const char *name = entry + strlen(PREFIX);
    for (char **other = environ; *other; other++)
        if (!strncmp(*other, name, strcspn(name, "=") + 1)) return true;
    return false;
}

bool loader_variables_hide(void) {
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!is_superseded(*entry)) *kept++ = *entry;
    *kept = NULL;
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, "LD_") && asprintf(entry, PREFIX "%s", *entry) < 0) return false;
    return true;
}

void loader_variables_restore(void) {
    for (char **entry = environ; *entry; entry++)
        if (starts_with(*entry, PREFIX "LD_")) *entry += strlen(PREFIX);
}
