#include "control/settings.h"

#include "config/change.h"
#include "control/series.h"
#include "track/checks/check.h"
#include "track/checks/guard_pages.h"
#include "track/errors/break.h"
#include "track/hooks/hooks.h"
#include "track/track.h"

_Static_assert((int)OPTION_TRACK_SAMPLE == LEVEL_SAMPLE && (int)OPTION_TRACK_LEAKS == LEVEL_LEAKS &&
                   (int)OPTION_TRACK_FULL == LEVEL_FULL,
               "the option track gives a level");

static void (*listener)(void);

void settings_set_listener(void (*on_change)(void)) {
    listener = on_change;
}

/* Returns false. */
static bool refuse(struct text *why, const char *reason) {
    text_add(why, "%s", reason);
    return false;
}

static void ignore_error(const struct note *notes, size_t count, void *context) {
    (void)notes, (void)count, (void)context;
}

bool settings_may_drain_quarantine(struct text *why) {
    return !(level_history().so_far & 1 << LEVEL_FULL) || !check_everything(ignore_error, NULL) ||
           refuse(why, "the heap is damaged, so it was left alone; 'sumac check' shows where");
}

static bool may_go_to(enum level level, struct text *why) {
    return level_now() != LEVEL_FULL || level == LEVEL_FULL || settings_may_drain_quarantine(why);
}

#define NO_MEMORY "the game has no memory left for tracking"

bool settings_set_level(enum level level, struct text *why) {
    return may_go_to(level, why) && (track_set_level(level) == 0 || refuse(why, NO_MEMORY));
}

static bool check_break(const struct options_change *change, struct text *why) {
    const char *where = change->wanted.break_at;
    if (!*where || !tracker_has_started() || !break_is_past(where)) return true;
    text_add(why,
             "allocation %s has been made already. Break at its STACK or its FILE:LINE, to stop at "
             "the next one from there",
             where);
    return false;
}

/* A size that was given for an earlier break says nothing about a new one. */
static bool renew_break(const struct options_change *change) {
    if (!OPTIONS_CHANGE_NAMES(change, break_at) && !OPTIONS_CHANGE_NAMES(change, break_size))
        return true;
    break_start_afresh();
    return hooks_set_break(options.break_at, change->wanted.break_size);
}

static bool check_directory(const struct options_change *change, struct text *why) {
    const struct options *wanted = &change->wanted;
    bool has_directory = OPTIONS_CHANGE_NAMES(change, snapshot_dir);
    bool asks = wanted->snapshot_at_rss || (OPTIONS_CHANGE_NAMES(change, snapshot_every) &&
                                            wanted->snapshot_every != OPTION_NEVER);
    return !(asks || (has_directory && options_ask_for_series())) ||
           series_prepare_directory(has_directory ? wanted->snapshot_dir : options.snapshot_dir,
                                    why);
}

bool settings_change(const char *settings, struct text *why) {
    struct options_change change;
    if (!options_change_parse(&change, settings, why)) return false;
    enum level now = level_now(), level = (enum level)options_change_level(&change, (int)now);
    if (!check_break(&change, why) || !may_go_to(level, why) || !check_directory(&change, why) ||
        !track_change_options(&change, why))
        return false;
    series_follow(&change);
    bool is_done = level == now || track_set_level(level) == 0;
    if (is_done && tracker_has_started())
        is_done = guard_pages_select_again() && renew_break(&change);
    if (listener) listener();
    return is_done || refuse(why, NO_MEMORY);
}
