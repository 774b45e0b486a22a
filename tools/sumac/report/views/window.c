#include "report/views/window.h"

#include "reader/flag_range.h"
#include "report/views/build.h"

/* A window is passed over if it has no frame, is shorter than a second, and has less than this
 * share of the calls before it. */
static const double least_share = 0.01;

static bool is_stamped(const struct snapshot_profile *profile) {
    return profile->traits & SNAPSHOT_LOGS_ARE_STAMPED;
}

/* Release 0.2 had two windows, and did not say which flag began the second. */
static struct snapshot_window saved_window(const struct snapshot *snapshot,
                                           enum snapshot_window_kind kind) {
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    if (is_stamped(profile)) return profile->windows[kind];
    if (kind == SNAPSHOT_EARLIER) return (struct snapshot_window){0};
    bool is_whole = kind == SNAPSHOT_WHOLE;
    uint64_t began = is_whole ? profile->began_ns : profile->recent_ns;
    uint64_t frames = is_whole ? profile->frames : profile->recent_frames;
    uint64_t periods = is_whole ? profile->periods : profile->recent_periods;
    bool follows_flag = began != profile->began_ns && frames + 1 != profile->frames;
    return (struct snapshot_window){began, profile->now_ns - began, frames, frames ?: periods,
                                    follows_flag ? snapshot->flags.count : 0};
}

static enum snapshot_window_kind choose_kind(const struct snapshot *snapshot) {
    double calls[SNAPSHOT_WINDOWS] = {0};
    EACH(account, snapshot->accounts) {
        for (enum snapshot_window_kind kind = 0; kind < SNAPSHOT_WINDOWS; kind++)
            calls[kind] += (double)churn_in(account, kind)->calls;
    }
    double before = calls[SNAPSHOT_WHOLE];
    for (enum snapshot_window_kind kind = SNAPSHOT_RECENT; kind <= SNAPSHOT_EARLIER; kind++) {
        struct snapshot_window window = saved_window(snapshot, kind);
        before -= calls[kind];
        if (window.frames || seconds_of(window.tracked_ns) >= 1 ||
            calls[kind] >= least_share * before)
            return kind;
    }
    return SNAPSHOT_WHOLE;
}

struct window window_of(const struct snapshot *snapshot, enum snapshot_window_kind kind) {
    struct snapshot_window window = saved_window(snapshot, kind);
    double seconds = seconds_of(window.tracked_ns), frames = (double)window.frames;
    bool counts_other_periods = !window.frames && snapshot_profile(snapshot)->frames;
    return (struct window){kind, seconds, frames, window.frames ? frames : seconds,
                           counts_other_periods ? 0 : (double)window.periods};
}

struct window window_choose(const struct snapshot *snapshot, bool whole_run) {
    return window_of(snapshot, whole_run ? SNAPSHOT_WHOLE : choose_kind(snapshot));
}

static void add_start(GString *text, const struct snapshot *snapshot,
                      enum snapshot_window_kind kind, const char *start_of_tracking) {
    struct snapshot_window window = saved_window(snapshot, kind);
    if (window.flag)
        flag_add_name(text, snapshot, window.flag);
    else
        g_string_append(text, window.began_ns == snapshot_profile(snapshot)->began_ns
                                  ? start_of_tracking
                                  : "the first frame");
}

void window_add_name(GString *text, const struct snapshot *snapshot, struct window window) {
    if (window.kind != SNAPSHOT_EARLIER)
        return add_start(g_string_append(text, "since "), snapshot, window.kind, "tracking began");
    add_start(g_string_append(text, "from "), snapshot, SNAPSHOT_EARLIER, "the start of tracking");
    add_start(g_string_append(text, " to "), snapshot, SNAPSHOT_RECENT, "the start of tracking");
}
