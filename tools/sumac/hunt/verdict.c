#include "hunt/verdict.h"

#include "common/text.h"
#include "reader/coverage.h"
#include "report/describe.h"
#include "report/warning.h"

/* The window is the last SURE_CYCLES cycles. Returns the index of the snapshot at its start. */
static guint window_start(const struct analysis *analysis) {
    return analysis_cycles(analysis) - MIN(analysis_cycles(analysis), SURE_CYCLES);
}

static const struct snapshot *snapshot_at(const struct analysis *analysis, guint index) {
    return ((const struct sites *)analysis->snapshots->pdata[index])->snapshot;
}

/* Returns the row's growth from the start of the window to its highest point in the window. */
static uint64_t recent_growth(const struct analysis *analysis, const struct group *row) {
    const struct tally *history = group_whole(row)->history;
    uint64_t most = 0;
    for (guint i = window_start(analysis); i <= analysis_cycles(analysis); i++)
        most = MAX(most, history[i].bytes);
    return most - history[window_start(analysis)].bytes;
}

static bool grew_each_time(const struct analysis *analysis, const struct group *row) {
    const struct tally *history = group_whole(row)->history;
    for (guint i = window_start(analysis); i < analysis_cycles(analysis); i++)
        if (!tally_grew(history[i], history[i + 1])) return false;
    return analysis_cycles(analysis) >= SURE_CYCLES;
}

static bool reached_new_high(const struct analysis *analysis, const struct group *row) {
    const struct tally *history = group_whole(row)->history;
    guint highest = 0;
    for (guint i = 1; i <= analysis_cycles(analysis); i++)
        if (tally_grew(history[highest], history[i])) highest = i;
    return highest > window_start(analysis);
}

/* A full cache seems to grow while tracked blocks replace its untracked ones. That may explain a
 * row's growth if the row has lost no block, and the untracked bytes fell by at least as much as
 * the row grew. */
static bool may_replace_untracked(const struct analysis *analysis, const struct group *row) {
    uint64_t before = snapshot_at(analysis, window_start(analysis))->process->untracked_bytes;
    uint64_t now = analysis->snapshot->process->untracked_bytes;
    return !group_whole(row)->lost.blocks && before > now &&
           before - now >= recent_growth(analysis, row);
}

static bool is_leak(const struct analysis *analysis, const struct group *row) {
    return grew_each_time(analysis, row) && !may_replace_untracked(analysis, row);
}

static bool is_unsettled(const struct analysis *analysis, const struct group *row) {
    return reached_new_high(analysis, row) || grew_each_time(analysis, row);
}

static bool is_suspect(const struct analysis *analysis, const struct group *row) {
    return is_unsettled(analysis, row) ||
           (group_whole(row)->lost.blocks && !group_is_apart(analysis, row));
}

struct matches {
    const struct group *first;
    guint count;
};

static struct matches rows_that(bool (*passes)(const struct analysis *, const struct group *),
                                const struct analysis *analysis) {
    struct matches matches = {0};
    for (guint i = 0; i < analysis->ranked->len; i++) {
        const struct group *row = analysis->ranked->pdata[i];
        if (!row->folded_into && passes(analysis, row) && !matches.count++) matches.first = row;
    }
    return matches;
}

const struct group *verdict_suspect(const struct analysis *analysis) {
    return rows_that(is_leak, analysis).first ?: rows_that(is_suspect, analysis).first;
}

/* Whether any cycle in the window had blocks that were not tracked or could not be read. The hunt
 * flags at each mark, so the time since a snapshot's flag is exactly its cycle. */
static bool missed_blocks(const struct analysis *analysis) {
    for (guint i = window_start(analysis) + 1; i <= analysis_cycles(analysis); i++) {
        const struct snapshot *snapshot = snapshot_at(analysis, i);
        if (coverage_has_level(snapshot, UINT64_MAX, LEVEL_OFF) ||
            coverage_has_level(snapshot, UINT64_MAX, LEVEL_SAMPLE) ||
            snapshot->process->traits & SNAPSHOT_INCOMPLETE)
            return true;
    }
    return false;
}

/* Appends "row 2 (map.c:40, +3.0 KB) and 5 more". */
static void add_rows(GString *text, const struct analysis *analysis, struct matches matches) {
    g_string_append_printf(text, "row %u (", matches.first->rank + 1);
    origin_add_brief(text, matches.first->origin);
    g_string_append_printf(text, ", +%s", size_text(recent_growth(analysis, matches.first)).text);
    if (group_maker(matches.first))
        g_string_append_printf(text, ", made by %s", group_maker(matches.first));
    g_string_append_c(text, ')');
    if (matches.count > 1) g_string_append_printf(text, " and %u more", matches.count - 1);
}

static void add_no_growth(GString *text, const struct analysis *analysis) {
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    struct tally lost = analysis_lost(analysis);
    g_string_append_printf(text, "%s: no row reached a new high in the last %d cycles.",
                           warnings->len ? "Not sure" : "Nothing grows", SURE_CYCLES);
    if (warnings->len) g_string_append(text, " But RSS has grown where the rows do not look.");
    if (lost.blocks)
        g_string_append_printf(text, " But %s was lost earlier.", size_text(lost.bytes).text);
    if (analysis->snapshot->process->traits & SNAPSHOT_STARTED_LATE)
        g_string_append(text, " What leaked before tracking began is not seen.");
}

char *verdict_text(const struct analysis *analysis) {
    g_autoptr(GString) text = g_string_new(NULL);
    guint cycles = analysis_cycles(analysis);
    struct matches leaks = rows_that(is_leak, analysis);
    struct matches unsettled = rows_that(is_unsettled, analysis);
    if (cycles < SURE_CYCLES) {
        g_string_printf(text, "Too early to be sure: that takes %d cycles, and this is %u.",
                        SURE_CYCLES, cycles);
    } else if (missed_blocks(analysis)) {
        g_string_printf(text, "Not sure: some blocks of the last %d cycles were not tracked.",
                        SURE_CYCLES);
    } else if (leaks.count) {
        add_rows(g_string_append(text, "Found a leak: "), analysis, leaks);
        g_string_append_printf(text, " grew in each of the last %d cycles.", SURE_CYCLES);
    } else if (unsettled.count) {
        add_rows(g_string_append(text, "Not sure: "), analysis, unsettled);
        if (grew_each_time(analysis, unsettled.first))
            g_string_append(text, " grew, but may only be replacing blocks that are older than "
                                  "the tracking.");
        else
            g_string_append_printf(text, " grew in some of the last %d cycles, but not in each.",
                                   SURE_CYCLES);
    } else {
        add_no_growth(text, analysis);
    }
    return safe_text(text->str);
}
