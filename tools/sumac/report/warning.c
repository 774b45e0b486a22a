#include "report/warning.h"

#include "common/messages.h"
#include "common/text.h"
#include "reader/coverage.h"
#include "reader/resident.h"

/* Growth that the report does not explain gets a warning if it is at least 1 MB, and at least 1/5
 * of the growth in RSS from the first snapshot to the last. With one snapshot, the test is 1 MB of
 * growth outside the heap since the flag. */
static const double least_bytes = 1 << 20, least_share = 0.2;

/* Free memory comes and goes as the heap purges it, so its growth counts only from this size. */
static const double least_free_bytes = 16 << 20;

static const struct snapshot *first_snapshot(const struct analysis *analysis) {
    return ((const struct sites *)analysis->snapshots->pdata[0])->snapshot;
}

/* Whether a leak report accounts for this part of RSS, or the tracking itself causes it. */
static bool is_explained(bool sees_untracked, enum snapshot_part part, double change) {
    if (part == SNAPSHOT_PART_FREE) return change < least_free_bytes;
    if (part == SNAPSHOT_PART_UNTRACKED) return sees_untracked;
    return part == SNAPSHOT_PART_LIVE || part == SNAPSHOT_PART_ROUNDING ||
           part == SNAPSHOT_PART_CACHES || part == SNAPSHOT_PART_SUMAC;
}

static char *warn_of_parts(const struct snapshot *first, const struct snapshot *last,
                           bool of_graph) {
    bool sees_untracked = of_graph || coverage_has_level(last, 0, LEVEL_SAMPLE);
    struct resident before = resident_of(first), after = resident_of(last);
    double grown = after.total - before.total, unexplained = 0, changes[SNAPSHOT_PARTS];
    enum snapshot_part worst = SNAPSHOT_PART_MAPPINGS;
    for (enum snapshot_part part = 0; part < SNAPSHOT_PARTS; part++) {
        changes[part] = after.parts[part] - before.parts[part];
        if (!is_explained(sees_untracked, part, changes[part])) unexplained += changes[part];
    }
    for (enum snapshot_part part = 0; part < SNAPSHOT_PARTS; part++)
        if (!is_explained(sees_untracked, part, changes[part]) && changes[part] > changes[worst])
            worst = part;
    /* Mappings are tested by themselves, because RSS may stay level: the heap may have given back
     * as much as a leak outside it has taken. */
    bool is_outside = changes[SNAPSHOT_PART_MAPPINGS] >= least_bytes &&
                      changes[SNAPSHOT_PART_MAPPINGS] >= least_share * grown;
    if (!is_outside && (grown < least_bytes || unexplained < MAX(least_bytes, least_share * grown)))
        return NULL;
    double own = changes[SNAPSHOT_PART_SUMAC] + changes[SNAPSHOT_PART_CACHES];
    g_autofree char *aside =
        own < least_bytes ? g_strdup("")
                          : g_strdup_printf(", Sumac's own memory by %s", change_text(own).text);
    return g_strdup_printf(
        "RSS changed by %s%s, and live blocks by %s. What grew is \"%s\", by %s "
        "(%s). See --view %s.",
        change_text(grown).text, aside,
        change_text(changes[SNAPSHOT_PART_LIVE] + (of_graph ? changes[SNAPSHOT_PART_UNTRACKED] : 0))
            .text,
        resident_part_name(worst), amount_text(changes[worst]).text, resident_part_meaning(worst),
        worst == SNAPSHOT_PART_UNTRACKED && last->process->traits & SNAPSHOT_HAS_GRAPH
            ? "owners"
            : "resident");
}

static double held_by_heap(const struct snapshot *snapshot) {
    double bytes = 0;
    EACH(span, snapshot->spans) {
        bytes += (double)(span->kind == SNAPSHOT_SPAN_FREE ? span->resident_bytes : span->size);
    }
    return bytes;
}

static char *warn_without_parts(const struct snapshot *first, const struct snapshot *last) {
    double grown = (double)last->process->resident_bytes - (double)first->process->resident_bytes;
    double heap = held_by_heap(last) - held_by_heap(first);
    if (grown - MAX(heap, 0) < MAX(least_bytes, least_share * grown)) return NULL;
    return g_strdup_printf("RSS grew by %s, but the heap by only %s. The rest is outside it, and "
                           "these snapshots do not say where.",
                           amount_text(grown).text, amount_text(MAX(heap, 0)).text);
}

static char *warn_since_flag(const struct snapshot *snapshot) {
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    if (!profile || !(profile->traits & SNAPSHOT_KNOWS_OUTSIDE)) return NULL;
    double grown = (double)profile->outside_bytes - (double)profile->outside_at_flag;
    if (grown < least_bytes) return NULL;
    struct resident now = resident_of(snapshot);
    return g_strdup_printf(
        "RSS outside the heap grew by %s since the flag. Mappings that bypass malloc now hold %s, "
        "files %s and stacks %s. See --view resident.",
        amount_text(grown).text, amount_text(now.parts[SNAPSHOT_PART_MAPPINGS]).text,
        amount_text(now.parts[SNAPSHOT_PART_FILES]).text,
        amount_text(now.parts[SNAPSHOT_PART_STACKS]).text);
}

static char *warn_of_growth(const struct analysis *analysis, bool of_graph) {
    const struct snapshot *first = first_snapshot(analysis), *last = analysis->snapshot;
    if (first == last) return warn_since_flag(last);
    return first->resident.count && last->resident.count ? warn_of_parts(first, last, of_graph)
                                                         : warn_without_parts(first, last);
}

static const struct module *program_of(const struct sites *sites) {
    for (size_t i = 0; i < sites->snapshot->modules.count; i++)
        if (sites->snapshot->modules.at[i].traits & SNAPSHOT_MODULE_PROGRAM)
            return sites->modules[i];
    return NULL;
}

static bool has_several_builds(const struct analysis *analysis) {
    const struct module *last = program_of(analysis->sites);
    for (guint i = 0; last && i < analysis_cycles(analysis); i++) {
        const struct module *other = program_of(analysis->snapshots->pdata[i]);
        if (other && strcmp(other->build_id, last->build_id) != 0) return true;
    }
    return false;
}

GPtrArray *analysis_warnings(const struct analysis *analysis) {
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    char *growth = warn_of_growth(analysis, false);
    if (growth) g_ptr_array_add(warnings, growth);
    if (has_several_builds(analysis))
        g_ptr_array_add(warnings,
                        g_strdup("The snapshots are of different builds, so no stack "
                                 "matches and all growth here is false. Use 'sumac compare'."));
    return warnings;
}

GPtrArray *analysis_warnings_of_graph(const struct analysis *analysis) {
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    char *growth = warn_of_growth(analysis, true);
    if (growth) g_ptr_array_add(warnings, growth);
    if (has_several_builds(analysis))
        g_ptr_array_add(warnings, g_strdup("The snapshots are of different builds, so an unnamed "
                                           "or renamed owner looks new."));
    return warnings;
}

void analysis_print_warnings(const struct analysis *analysis) {
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    for (guint i = 0; i < warnings->len; i++) print_message("%s", (char *)warnings->pdata[i]);
}
