#include "reader/flag_range.h"

#include "common/messages.h"

enum { FLAGS_LISTED = 10 };

static const char *label_of(const struct snapshot *snapshot, size_t flag) {
    return snapshot_text(snapshot, snapshot->flags.at[flag].label);
}

static void add_flag(GString *text, const struct snapshot *snapshot, size_t flag) {
    g_string_append_printf(text, "flag %zu", flag + 1);
    if (*label_of(snapshot, flag))
        g_string_append_printf(text, " \"%s\"", label_of(snapshot, flag));
}

static bool fail_to_find(const struct snapshot *snapshot, const char *name, GError **error) {
    size_t count = snapshot->flags.count;
    g_autoptr(GString) known = g_string_new(count ? "" : "none");
    for (size_t i = count - MIN(count, FLAGS_LISTED); i < count; i++) {
        if (known->len) g_string_append(known, ", ");
        add_flag(known, snapshot, i);
    }
    return fail_with(error, "%s has no flag \"%s\"; it has %s", snapshot->path, name, known->str);
}

/* A label that was used several times means its latest use before `limit`, if there is one. */
static bool find_flag(const struct snapshot *snapshot, const char *name, size_t limit, size_t *flag,
                      GError **error) {
    bool found = false;
    for (size_t i = 0; i < snapshot->flags.count && (i < limit || !found); i++) {
        if (strcmp(label_of(snapshot, i), name) != 0) continue;
        *flag = i;
        found = true;
    }
    if (found) return true;
    guint64 position = 0;
    if (!snapshot->flags.count ||
        !g_ascii_string_to_unsigned(name, 10, 1, snapshot->flags.count, &position, NULL))
        return fail_to_find(snapshot, name, error);
    *flag = (size_t)position - 1;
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
        filter->after_ms = snapshot->flags.at[first].time_ms;
        add_flag(g_string_append(description, " after "), snapshot, first);
    }
    if (to) {
        filter->until = snapshot->flags.at[last].number;
        filter->until_ms = snapshot->flags.at[last].time_ms;
        add_flag(g_string_append(description, from ? " and before " : " before "), snapshot, last);
    }
    return g_string_free(description, false);
}
