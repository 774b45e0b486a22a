#include "report/owners/words.h"

#include "common/messages.h"
#include "common/text.h"
#include "report/views/build.h"
#include "report/warning.h"

#include <inttypes.h>

enum { MEMBERS_NAMED = 2 };

struct count_text count_text(uint64_t count) {
    char digits[24];
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct count_text result = {""};
    char *end = result.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

char *exact_size(uint64_t bytes) {
    bool is_round = bytes >= 1024 && bytes % 1024 == 0;
    bool is_large = is_round && bytes % (1 << 20) == 0;
    uint64_t units = bytes >> (is_large ? 20 : is_round ? 10 : 0);
    return g_strconcat(count_text(units).text, is_large ? " MB" : is_round ? " KB" : " B", NULL);
}

const char *lost_word(const struct snapshot *snapshot) {
    return snapshot->process->traits & SNAPSHOT_INCOMPLETE ? "not reached" : "lost";
}

static void add_objects(GString *text, uint64_t count, const char *type, uint64_t size) {
    g_autofree char *bytes = exact_size(size);
    if (count != 1) g_string_append_printf(text, "%s × ", count_text(count).text);
    if (!type && count == 1) g_string_append(text, "block of ");
    g_string_append(text, type ?: bytes);
}

/* Describes untyped blocks by their range of sizes. Returns false, and adds nothing, if any block
 * has a type. */
static bool add_range(GString *text, const struct owner_entry *owner) {
    uint64_t least = UINT64_MAX, most = 0;
    for (guint i = 0; i < owner->members->len; i++) {
        const struct kind *kind = g_array_index(owner->members, struct member, i).kind;
        if (kind->name) return false;
        least = MIN(least, kind->size);
        most = MAX(most, kind->size);
    }
    g_autofree char *from = exact_size(least), *to = exact_size(most);
    g_string_append_printf(text, "%s blocks of %s to %s", count_text(owner->count).text, from, to);
    return true;
}

static void add_members(GString *text, const struct owner_entry *owner) {
    guint count = owner->members->len;
    bool has_majority = g_array_index(owner->members, struct member, 0).objects > owner->count / 2;
    if (count > MEMBERS_NAMED && !has_majority && add_range(text, owner)) return;
    uint64_t others = owner->count;
    for (guint i = 0; i < MIN(count, MEMBERS_NAMED); i++) {
        const struct member *member = &g_array_index(owner->members, struct member, i);
        if (i) g_string_append(text, count > MEMBERS_NAMED ? ", " : " and ");
        add_objects(text, member->objects, member->kind->name, member->kind->size);
        others -= member->objects;
    }
    if (count > MEMBERS_NAMED)
        g_string_append_printf(text, " and %s more", count_text(others).text);
}

static char *label_blocks(const struct owner_entry *owner) {
    GString *text = g_string_new(NULL);
    if (owner->offset != SNAPSHOT_NONE && !owner->has_several_offsets &&
        (owner->offset || owner->parent->role != OWNER_ROOT))
        g_string_append_printf(text, "+%" PRIu32 ": ", owner->offset);
    if (owner->is_at_most) g_string_append(text, "up to ");
    if (owner->members)
        add_members(text, owner);
    else if (owner->name || owner->variant)
        add_objects(text, 0, owner->name, owner->variant);
    else
        g_string_append(text, "0 blocks");
    if (owner->is_linked && owner->count > 1) g_string_append(text, ", linked");
    return g_string_free(text, false);
}

char *owner_label(const struct analysis *analysis, const struct owner_entry *owner) {
    switch (owner->role) {
    case OWNER_ALL:
        return g_strdup("all");
    case OWNER_ROOT:
        return g_strdup(owner->name);
    case OWNER_SHARED:
        return g_strdup("shared");
    case OWNER_SHARERS: {
        g_autofree char *names = sharers_text(&owner->sharers);
        return g_strconcat("by ", names, NULL);
    }
    case OWNER_LOST:
        return g_strdup(lost_word(analysis->snapshot));
    case OWNER_CYCLES:
        return g_strdup_printf("%s cycle%s", count_text(owner->count).text, plural(owner->count));
    case OWNER_FIELD:
        return g_strconcat(owner->name, owner->variant ? " and other pointers" : "", NULL);
    case OWNER_BLOCKS:
        return label_blocks(owner);
    default:
        return g_strdup("small blocks, not told apart");
    }
}

char *site_label(const struct analysis *analysis, uint32_t site) {
    if (site == SNAPSHOT_NONE) return NULL;
    struct origin origin = site_origin(analysis->sites, site);
    GString *text = g_string_new(NULL);
    origin_add_brief(text, origin);
    if (origin.frame && origin.frame->short_function)
        g_string_append_printf(text, " %s", origin.frame->short_function);
    return g_string_free(text, false);
}

static const struct snapshot *snapshot_at(const struct analysis *analysis, guint index) {
    return ((const struct sites *)analysis->snapshots->pdata[index])->snapshot;
}

bool analysis_has_graphs(const struct analysis *analysis, const char *name, GError **error) {
    for (guint i = 0; i < analysis->snapshots->len; i++) {
        const struct snapshot *snapshot = snapshot_at(analysis, i);
        if (snapshot->process->traits & SNAPSHOT_HAS_GRAPH) continue;
        const char *reason = snapshot_text(snapshot, snapshot->process->scan_note);
        if (snapshot->process->scan != SNAPSHOT_SCAN_NONE)
            return fail_with(error,
                             "%s lacks the view %s: it has no graph of its blocks, which earlier "
                             "releases did not save. Take another with 'sumac snapshot'",
                             snapshot->path, name);
        return fail_with(error,
                         "%s lacks the view %s, since it has no scan for pointers%s%s. Take "
                         "another with 'sumac snapshot', without --no-scan",
                         snapshot->path, name, *reason ? ": " : "", reason);
    }
    return true;
}

static void warn_of_scan(struct view *view, const struct snapshot *snapshot, bool names_it) {
    const char *reason = snapshot_text(snapshot, snapshot->process->scan_note);
    g_autofree char *in = names_it ? g_strconcat(" in ", snapshot->path, NULL) : g_strdup("");
    if (snapshot->process->traits & SNAPSHOT_INCOMPLETE)
        add_sentence(view->warnings,
                     "Some of the game's memory is missing%s%s%s. Owners may be wrong, and a block "
                     "that is not reached need not be lost.",
                     in, *reason ? ": " : "", reason);
    else if (snapshot->process->scan != SNAPSHOT_SCAN_EXACT)
        add_sentence(view->notes, "\"Lost\" is approximate%s: %s.", in, reason);
}

struct view *view_of_graph(const char *name, const struct analysis *analysis, bool is_rounded) {
    struct view *view = view_new(name, analysis);
    g_ptr_array_unref(view->warnings);
    view->warnings = analysis_warnings_of_graph(analysis);
    warn_of_scan(view, analysis->snapshot, analysis_cycles(analysis));
    if (analysis_cycles(analysis)) warn_of_scan(view, snapshot_at(analysis, 0), true);
    const struct filter *filter = &analysis->filter;
    if (filter->tags || filter->heaps || filter->min_size || filter->max_size != UINT64_MAX)
        add_sentence(view->notes, "Only the blocks that pass the filter are counted, whatever "
                                  "blocks own them.");
    if (is_rounded)
        add_sentence(view->notes, "Untracked blocks have their sizes rounded up, and no sites.");
    if (!analysis->one_run)
        add_sentence(view->notes, "The snapshots come from different runs, and are compared in "
                                  "the order given.");
    return view;
}

void view_add_change(struct view *view, const struct owners *owners) {
    if (owners->snapshots == 1) return;
    double change = (double)owner_change(owners, owners->entries->pdata[0]);
    add_sentence(view->summary, "That is %s since the first of %u snapshots.",
                 change_text(change).text, owners->snapshots);
    view_add_total(view, "change_bytes", change);
}
