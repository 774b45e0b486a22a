#include "config/change.h"

#include "config/table.h"
#include "os/clock.h"

#include <stdatomic.h>

/* options_hold raises `holds` and then reads `is_changing`. options_change_apply sets `is_changing`
 * and then reads `holds`. All of that is sequentially consistent, so at least one side sees the
 * other. */
static _Atomic unsigned holds;
static _Atomic bool is_changing;

/* The first option at or after `at` that the change names, or NULL. */
static const struct option *next_named(const struct options_change *change,
                                       const struct option *at) {
    for (; at < option_table + option_count; at++)
        if (change->named >> (at - option_table) & 1) return at;
    return NULL;
}

#define EACH_NAMED(change)                                                                         \
    for (const struct option *option = option_table; (option = next_named(change, option));        \
         option++)

bool options_change_names(const struct options_change *change, size_t offset) {
    EACH_NAMED (change) {
        if (option->offset == offset) return true;
    }
    return false;
}

static void keep_first(const char *message, void *context) {
    struct text *why = context;
    if (!why->length) text_add(why, "%s", message);
}

bool options_change_parse(struct options_change *change, const char *settings, struct text *why) {
    *change = (struct options_change){.named = options_named_in(settings)};
    return options_parse(&change->wanted, settings, keep_first, why) == 0;
}

bool options_change_is_allowed(const struct options_change *change, bool has_tracked,
                               struct text *why) {
    static const char *const reasons[] = {
        [OPTION_UNTIL_TRACKING] = "the blocks that have been tracked so far depend on it",
        [OPTION_OF_HEAP] = "the heap's pages and its threads were set up for it",
        [OPTION_OF_PROCESS] = "it decides how a process starts",
    };
    EACH_NAMED (change) {
        if (option->life == OPTION_LIVE || (option->life == OPTION_UNTIL_TRACKING && !has_tracked))
            continue;
        text_add(why, "%s cannot change %s, because %s. Give it to 'sumac run --set'", option->name,
                 option->life == OPTION_UNTIL_TRACKING ? "once tracking has started"
                                                       : "in a running game",
                 reasons[option->life]);
        return false;
    }
    return true;
}

int options_change_level(const struct options_change *change, int now) {
    int level = OPTIONS_CHANGE_NAMES(change, track) ? change->wanted.track : now;
    EACH_NAMED (change) {
        int needed = option_level_needed(&change->wanted, option);
        if (needed > level) level = needed > OPTION_TRACK_LEAKS ? needed : OPTION_TRACK_LEAKS;
    }
    return level;
}

static void store(const struct option *option, const struct options *from) {
    void *field = (char *)&options + option->offset;
    const void *value = (const char *)from + option->offset;
    switch (option->type) {
    case OPTION_SWITCH:
        *(_Atomic bool *)field = *(const bool *)value;
        break;
    case OPTION_SIZE:
        *(_Atomic size_t *)field = *(const size_t *)value;
        break;
    case OPTION_DURATION:
        *(_Atomic uint64_t *)field = *(const uint64_t *)value;
        break;
    case OPTION_NUMBER:
    case OPTION_CHOICE:
        *(_Atomic int *)field = *(const int *)value;
        break;
    case OPTION_TEXT:
        text_copy(field, OPTION_TEXT_MAX, value);
        break;
    }
}

bool options_change_apply(const struct options_change *change) {
    is_changing = true;
    bool is_free = !holds;
    EACH_NAMED (change) {
        if (is_free && option->offset != offsetof(struct options, track))
            store(option, &change->wanted);
    }
    is_changing = false;
    return is_free;
}

void options_hold(void) {
    holds++;
    while (is_changing) os_sleep_ns(100000);
}

void options_release(void) {
    holds--;
}

void options_after_fork(void) {
    holds = 0;
}
