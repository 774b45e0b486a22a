/* Reads the sweep's settings from an argument of the form NAME=VALUE,NAME=VALUE. */
#include "plan.h"
#include "workload.h"

#include <string.h>

enum { MOST_WORDS = 7 };

struct plan plan;

static const struct {
    char *name;
    size_t *value;
    const char *words[MOST_WORDS]; /* in the order of the enum; none for a number */
} settings[] = {
    {"seed", &plan.seed, {0}},
    {"least", &plan.least, {0}},
    {"doublings", &plan.doublings, {0}},
    {"live", &plan.live, {0}},
    {"steps", &plan.steps, {0}},
    {"phases", &plan.phases, {0}},
    {"shift", &plan.shift, {0}},
    {"alignment", &plan.alignment, {0}},
    {"small", &plan.small, {0}},
    {"threads", &plan.threads, {0}},
    {"order",
     &plan.order,
     {"random", "young", "queue", "compact", "burst", "reversed", "shuffled"}},
    {"call", &plan.call, {"malloc", "calloc", "aligned", "shrink", "grow", "append"}},
    {"touched", &plan.touched, {"ends", "eighth", "pages", "bytes", "read"}},
    {"sharing", &plan.sharing, {"busy", "turns", "hand-over", "table"}},
    {"walks", &plan.walks, {0}},
    {"columns", &plan.columns, {0}},
    {"room", &plan.room, {0}},
    {"percent", &plan.percent, {0}},
    {"rise", &plan.rise, {0}},
    {"table", &plan.table, {0}},
};
enum { SETTING_COUNT = sizeof settings / sizeof *settings };

static size_t read_value(const char *const words[MOST_WORDS], const char *text) {
    char *end;
    size_t number = strtoul(text, &end, 10);
    if (!*words && end > text && !*end) return number;
    for (size_t i = 0; i < MOST_WORDS && words[i]; i++)
        if (!strcmp(words[i], text)) return i;
    fail("a setting has a bad value; copy the settings from bench/run sweep");
}

static bool settings_agree(void) {
    if (plan.walks && (plan.order != COMPACT || plan.touched != BYTES)) return false;
    if (plan.columns && (plan.doublings || plan.rise || plan.percent || plan.shift)) return false;
    if (plan.touched == ONLY_READ && plan.call != CALLOC) return false;
    if (plan.call == SHRINK && plan.room < plan.least << plan.doublings) return false;
    return plan.columns <= MOST_COLUMNS && (plan.sharing != TABLE || plan.table);
}

void read_plan(void) {
    char *names[SETTING_COUNT + 1] = {0}, *rest = (char *)workload_argument, *text;
    for (size_t i = 0; i < SETTING_COUNT; i++) names[i] = settings[i].name;
    while (*rest) {
        int index = getsubopt(&rest, names, &text);
        if (index < 0 || !text) fail("a setting is unknown; copy them from bench/run sweep");
        *settings[index].value = read_value(settings[index].words, text);
    }
    if (plan.least < 16 || !plan.live || !plan.threads || plan.threads > MOST_THREADS)
        fail("give least, live and threads; copy the settings from bench/run sweep");
    if (!settings_agree()) fail("the settings conflict; copy them from bench/run sweep");
}
