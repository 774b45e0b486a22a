#include "report/views/window.h"

#include "common/messages.h"
#include "reader/flag_range.h"
#include "report/views/build.h"

/* A window is passed over if it has no frame, is shorter than 1 second, and has fewer calls than
 * this share of all the calls before it. */
static const double least_share = 0.01;

static bool is_stamped(const struct snapshot_profile *profile) {
    return profile->traits & SNAPSHOT_LOGS_ARE_STAMPED;
}

/* A snapshot of release 0.2 has only two windows, and does not say which flag began the second, so
 * they are reconstructed here. */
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

static struct window window_of(const struct snapshot *snapshot, enum snapshot_window_kind kind) {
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

/* Appends words such as "since the first frame". */
static void window_add_name(GString *text, const struct snapshot *snapshot, struct window window) {
    if (window.kind != SNAPSHOT_EARLIER)
        return add_start(g_string_append(text, "since "), snapshot, window.kind, "tracking began");
    add_start(g_string_append(text, "from "), snapshot, SNAPSHOT_EARLIER, "the start of tracking");
    add_start(g_string_append(text, " to "), snapshot, SNAPSHOT_RECENT, "the start of tracking");
}

void stretch_clear(struct stretch *stretch) {
    g_clear_pointer(&stretch->name, g_free);
    g_clear_pointer(&stretch->accounts, g_array_unref);
}

static struct snapshot_churn merged_in(const struct snapshot *snapshot,
                                       enum snapshot_window_kind kind) {
    struct snapshot_churn merged = {0};
    EACH(account, snapshot->accounts) {
        if (is_merged_site(snapshot, account->site))
            snapshot_churn_add(&merged, churn_in(account, kind));
    }
    return merged;
}

static void take_window(struct stretch *stretch, const struct snapshot *snapshot,
                        struct window window) {
    GString *name = g_string_new(NULL);
    window_add_name(name, snapshot, window);
    *stretch = (struct stretch){window, g_string_free(name, false),
                                .merged = merged_in(snapshot, window.kind)};
}

static uint64_t less(uint64_t whole, uint64_t part) {
    return whole - MIN(whole, part);
}

/* `start` and `end` both count from the start of tracking. Periods are seconds until the first
 * frame, and frames from then on, so a count of seconds is never subtracted from a count of
 * frames. */
static struct window window_between(const struct snapshot_window *start,
                                    const struct snapshot_window *end) {
    double seconds = seconds_of(less(end->tracked_ns, start->tracked_ns));
    double frames = (double)less(end->frames, start->frames);
    double periods = (double)less(end->periods, end->frames && !start->frames ? 0 : start->periods);
    return (struct window){SNAPSHOT_WHOLE, seconds, frames, frames > 0 ? frames : seconds,
                           end->frames && frames <= 0 ? 0 : periods};
}

/* Adds one doubtful period, since the period at an end of the stretch may have been counted on the
 * other side of that end. */
static void add_account(struct stretch *stretch, struct snapshot_account account) {
    account.doubtful_periods += account.doubtful_periods < UINT32_MAX;
    g_array_append_val(stretch->accounts, account);
}

/* A key that identifies the account in every snapshot of one run. It can contain modules' pointers,
 * because the snapshots share their modules. */
static GBytes *key_of(const struct sites *sites, const struct snapshot_account *account) {
    const struct snapshot *snapshot = sites->snapshot;
    const struct snapshot_site *site = site_record(sites, account->site);
    struct address stack[SNAPSHOT_MAX_DEPTH];
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%d %u\n%s\n%s\n%s\n", account->site == SNAPSHOT_NONE, site->line,
                    snapshot_text(snapshot, site->file), snapshot_text(snapshot, site->gpu_kind),
                    account->tag == SNAPSHOT_NONE
                        ? ""
                        : snapshot_text(snapshot, snapshot->tags.at[account->tag].name));
    for (size_t i = 0, depth = site_stack(sites, account->site, stack); i < depth; i++) {
        const uint64_t words[] = {(uintptr_t)stack[i].module, stack[i].offset};
        g_string_append_len(key, (const char *)words, sizeof words);
    }
    return g_string_free_to_bytes(key);
}

/* Several accounts may have one key, as when a library has been loaded twice. */
static GHashTable *sum_by_key(const struct sites *sites, GPtrArray *keys_in_order) {
    GHashTable *sums =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    EACH(account, sites->snapshot->accounts) {
        g_autoptr(GBytes) key = key_of(sites, account);
        struct snapshot_account *sum = g_hash_table_lookup(sums, key);
        if (sum) {
            snapshot_churn_add(&sum->total, &account->total);
            sum->live_blocks += account->live_blocks;
            sum->doubtful_periods = UINT32_MAX;
            sum->largest_growth = MAX(sum->largest_growth, account->largest_growth);
            sum->heaviest_sample = MAX(sum->heaviest_sample, account->heaviest_sample);
            continue;
        }
        g_hash_table_insert(sums, g_bytes_ref(key), g_memdup2(account, sizeof *account));
        if (keys_in_order) g_ptr_array_add(keys_in_order, key);
    }
    return sums;
}

static void take_snapshots(struct stretch *stretch, const struct sites *first,
                           const struct sites *last) {
    const struct snapshot_window *start =
                                     &snapshot_profile(first->snapshot)->windows[SNAPSHOT_WHOLE],
                                 *end = &snapshot_profile(last->snapshot)->windows[SNAPSHOT_WHOLE];
    *stretch = (struct stretch){window_between(start, end),
                                g_strdup("from the first snapshot to the last"),
                                g_array_new(false, false, sizeof(struct snapshot_account)),
                                merged_in(last->snapshot, SNAPSHOT_WHOLE), true};
    /* Add the second in which the first snapshot was taken. */
    if (!end->frames) stretch->window.periods++;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GHashTable) before = sum_by_key(first, NULL);
    g_autoptr(GHashTable) after = sum_by_key(last, keys);
    for (guint i = 0; i < keys->len; i++) {
        struct snapshot_account account =
            *(struct snapshot_account *)g_hash_table_lookup(after, keys->pdata[i]);
        const struct snapshot_account *earlier = g_hash_table_lookup(before, keys->pdata[i]);
        uint64_t periods = account.total.periods;
        if (earlier) account.total = snapshot_churn_less(&account.total, &earlier->total);
        if (end->frames && !start->frames) account.total.periods = periods;
        account.live_blocks = earlier ? earlier->live_blocks : 0;
        add_account(stretch, account);
    }
}

/* The profile's mark for a flag, or NULL if the game has dropped it. A flag from before tracking
 * began gets the first mark. */
static const struct snapshot_mark *mark_of(const struct snapshot *snapshot, uint64_t flag) {
    bool is_after_flag = false;
    EACH(mark, snapshot->marks) {
        if (mark->so_far.flag == flag) return mark;
        is_after_flag |= mark->so_far.flag && mark->so_far.flag < flag;
    }
    return !is_after_flag && snapshot->marks.count && !snapshot->marks.at->window
               ? snapshot->marks.at
               : NULL;
}

static bool fail_as_forgotten(const struct snapshot *snapshot, GError **error) {
    return fail_with(error,
                     "%s has no separate record of the churn in that time: %s. Give two snapshots "
                     "instead, or choose later flags",
                     snapshot->path,
                     snapshot->marks.count
                         ? "the game had too many stacks or flags to keep the oldest"
                         : "it is from an earlier release");
}

static uint64_t key_of_indexes(uint32_t site, uint32_t tag) {
    return (uint64_t)site << 32 | tag;
}

/* Sums, by account, the spells of the windows from `first` up to but not including `end`. Returns
 * false if a spell crosses either boundary. */
static bool sum_spells(struct stretch *stretch, const struct snapshot *snapshot, uint64_t first,
                       uint64_t end, GHashTable *sums) {
    uint64_t first_with_periods = 0;
    EACH(mark, snapshot->marks) {
        if (!mark->so_far.frames && stretch->window.frames > 0)
            first_with_periods = mark->window + 1;
    }
    EACH(spell, snapshot->spells) {
        if (spell->last_window < first || spell->first_window >= end) continue;
        if (is_merged_site(snapshot, spell->site))
            snapshot_churn_add(&stretch->merged, &spell->churn);
        stretch->lacks_merged |= spell->last_window == UINT32_MAX;
        if (spell->last_window == UINT32_MAX) continue;
        if (spell->first_window < first || spell->last_window >= end) return false;
        if (!spell->first_ns) stretch->window.periods = 0;
        uint64_t key = key_of_indexes(spell->site, spell->tag);
        struct snapshot_churn *sum = g_hash_table_lookup(sums, &key), churn = spell->churn;
        if (!sum)
            g_hash_table_insert(sums, g_memdup2(&key, sizeof key),
                                sum = g_new0(struct snapshot_churn, 1));
        if (spell->first_window < first_with_periods) churn.periods = 0;
        snapshot_churn_add(sum, &churn);
    }
    return true;
}

/* `from` may be 0 for the start of tracking, and `to` may be 0 for the time of the snapshot. */
static bool take_flags(struct stretch *stretch, const struct snapshot *snapshot, uint64_t from,
                       uint64_t to, GError **error) {
    const struct snapshot_window *windows = snapshot->profiles.at->windows;
    if (from && from == windows[SNAPSHOT_RECENT].flag && !to)
        return take_window(stretch, snapshot, window_of(snapshot, SNAPSHOT_RECENT)), true;
    if (from && from == windows[SNAPSHOT_EARLIER].flag && to && to == windows[SNAPSHOT_RECENT].flag)
        return take_window(stretch, snapshot, window_of(snapshot, SNAPSHOT_EARLIER)), true;

    const struct snapshot_mark first = {0}, now = {windows[SNAPSHOT_WHOLE], UINT32_MAX};
    const struct snapshot_mark *start = from ? mark_of(snapshot, from) : &first,
                               *end = to ? mark_of(snapshot, to) : &now;
    if (!start || !end) return fail_as_forgotten(snapshot, error);
    GString *name = g_string_new(!to ? "since " : from ? "from " : "from the start of tracking");
    if (from) flag_add_name(name, snapshot, from);
    if (to) flag_add_name(g_string_append(name, " to "), snapshot, to);
    *stretch =
        (struct stretch){window_between(&start->so_far, &end->so_far), g_string_free(name, false),
                         .accounts = g_array_new(false, false, sizeof(struct snapshot_account))};
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    if (!sum_spells(stretch, snapshot, start->window, end->window, sums))
        return fail_as_forgotten(snapshot, error);
    EACH(whole, snapshot->accounts) {
        uint64_t key = key_of_indexes(whole->site, whole->tag);
        const struct snapshot_churn *sum = g_hash_table_lookup(sums, &key);
        struct snapshot_account account = *whole;
        account.total = sum ? *sum : (struct snapshot_churn){0};
        account.live_blocks = 0; /* a block that outlives a flag does not die in its frame */
        add_account(stretch, account);
        g_hash_table_remove(sums, &key);
    }
    return true;
}

static bool has_windows(const struct snapshot *snapshot) {
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    return profile && profile->traits & SNAPSHOT_LOGS_ARE_STAMPED;
}

bool stretch_choose(struct stretch *stretch, const struct analysis *analysis, bool whole_run,
                    GError **error) {
    const struct snapshot *snapshot = analysis->snapshot;
    const struct filter *filter = &analysis->filter;
    if (filter->after_ns || filter->until_ns || filter->after_flag || filter->until_flag)
        return filter->after_flag || filter->until_flag
                   ? take_flags(stretch, snapshot, filter->after_flag, filter->until_flag, error)
                   : fail_as_forgotten(snapshot, error);
    const struct sites *first = NULL;
    for (guint i = 0; !first && analysis->one_run && i + 1 < analysis->snapshots->len; i++) {
        const struct sites *sites = analysis->snapshots->pdata[i];
        if (has_windows(sites->snapshot) && has_windows(snapshot)) first = sites;
    }
    if (first && !whole_run)
        take_snapshots(stretch, first, analysis->sites);
    else
        take_window(stretch, snapshot, window_choose(snapshot, whole_run));
    if (first && !whole_run && first != analysis->snapshots->pdata[0]) {
        g_free(stretch->name);
        stretch->name = g_strdup("from the first snapshot that has a profile to the last");
    }
    return true;
}
