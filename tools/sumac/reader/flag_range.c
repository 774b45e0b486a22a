#include "reader/flag_range.h"

#include "common/messages.h"

#include <inttypes.h>

/* Up to release 0.2, a game kept its last OLD_FLAGS_KEPT flags, and did not record how many it had
 * dropped. */
enum { FLAGS_LISTED = 10, OLD_FLAGS_KEPT = 4096 };

static const char *label_of(const struct snapshot *snapshot, size_t flag) {
    return snapshot_text(snapshot, snapshot->flags.at[flag].label);
}

/* Returns the flag with this ordinal, or NULL if the snapshot does not have it. */
static const struct snapshot_flag *flag_numbered(const struct snapshot *snapshot,
                                                 uint64_t ordinal) {
    if (!snapshot->flags.count) return NULL;
    uint64_t index = ordinal - flag_ordinal(snapshot, snapshot->flags.at);
    return index < snapshot->flags.count ? &snapshot->flags.at[index] : NULL;
}

void flag_add_name(GString *text, const struct snapshot *snapshot, uint64_t ordinal) {
    const struct snapshot_flag *flag = flag_numbered(snapshot, ordinal);
    g_string_append_printf(text, "flag %" PRIu64, ordinal);
    if (flag && *snapshot_text(snapshot, flag->label))
        g_string_append_printf(text, " \"%s\"", snapshot_text(snapshot, flag->label));
}

static void add_flag(GString *text, const struct snapshot *snapshot, size_t flag) {
    flag_add_name(text, snapshot, flag_ordinal(snapshot, &snapshot->flags.at[flag]));
}

static bool fail_to_find(const struct snapshot *snapshot, const char *name, GError **error) {
    size_t count = snapshot->flags.count;
    g_autoptr(GString) known = g_string_new(count ? "" : "none");
    for (size_t i = count - MIN(count, FLAGS_LISTED); i < count; i++) {
        if (known->len) g_string_append(known, ", ");
        add_flag(known, snapshot, i);
    }
    if (count && flag_ordinal(snapshot, snapshot->flags.at) > 1)
        g_string_append_printf(known, ". A game keeps only its last %zu flags", count);
    return fail_with(error, "%s has no flag \"%s\"; it has %s", snapshot->path, name, known->str);
}

/* Sets `flag` to the index of the flag that `name` labels or numbers. A label that was used several
 * times means its last use before the index `limit`, or else its first use after that. */
static bool find_flag(const struct snapshot *snapshot, const char *name, size_t limit, size_t *flag,
                      GError **error) {
    bool found = false;
    for (size_t i = 0; i < snapshot->flags.count && (i < limit || !found); i++) {
        if (strcmp(label_of(snapshot, i), name) != 0) continue;
        *flag = i;
        found = true;
    }
    if (found) return true;
    guint64 ordinal = 0;
    g_ascii_string_to_unsigned(name, 10, 1, G_MAXUINT64, &ordinal, NULL);
    const struct snapshot_flag *numbered = flag_numbered(snapshot, ordinal);
    if (!numbered) return fail_to_find(snapshot, name, error);
    if (!numbered->ordinal && snapshot->flags.count == OLD_FLAGS_KEPT)
        return fail_with(error,
                         "%s is from an earlier release, which lost count of so many flags; name "
                         "the flag by its label",
                         snapshot->path);
    *flag = (size_t)(numbered - snapshot->flags.at);
    return true;
}

char *flag_range_select(const struct snapshot *snapshot, const char *from, const char *to,
                        struct filter *filter, GError **error) {
    size_t first = 0, last = snapshot->flags.count;
    if (to && !find_flag(snapshot, to, last, &last, error)) return NULL;
    if (from && !find_flag(snapshot, from, last, &first, error)) return NULL;
    if (from && first >= last) {
        fail_with(error, "the flag \"%s\" does not come before \"%s\"; swap --from and --to", from,
                  to);
        return NULL;
    }
    GString *description = g_string_new("allocated");
    if (from) {
        filter->after = snapshot->flags.at[first].number;
        filter->after_ns = flag_time_ns(&snapshot->flags.at[first]);
        filter->after_flag = snapshot->flags.at[first].ordinal;
        add_flag(g_string_append(description, " after "), snapshot, first);
    }
    if (to) {
        filter->until = snapshot->flags.at[last].number;
        filter->until_ns = flag_time_ns(&snapshot->flags.at[last]);
        filter->until_flag = snapshot->flags.at[last].ordinal;
        add_flag(g_string_append(description, from ? " and before " : " before "), snapshot, last);
    }
    return g_string_free(description, false);
}
