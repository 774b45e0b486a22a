/* When the live bytes were highest, and what held them. */
#include "reader/flag_range.h"
#include "report/views/build.h"
#include "report/views/lines.h"

#include <inttypes.h>
#include <math.h>

static uint64_t weigh(const struct snapshot_account *account) {
    return account->peak_bytes;
}

/* The margin of error of a part of the heap's bytes, at the peak or now. */
static double error_of(const struct view *view, double bytes, double sureness) {
    return sampled_bytes_error(view->snapshot, bytes, sureness) +
           (double)snapshot_profile(view->snapshot)->unplaced_bytes;
}

static void add_sites(struct view *view, const struct lines *lines, double peak, bool of_gpu) {
    struct table *table = view_add_table(
        view, &(struct table){of_gpu ? "gpu_sites" : "sites",
                              of_gpu ? "GPU objects at their peak" : "Sites at the peak",
                              .columns = {{"peak_bytes", "AT PEAK", UNIT_BYTES},
                                          {"bytes_error", "±", UNIT_BYTES},
                                          {"share", "SHARE", UNIT_SHARE},
                                          {"peak_blocks", "BLOCKS", UNIT_COUNT},
                                          {"peak_blocks_error", "±", UNIT_COUNT},
                                          {"live_bytes", "NOW", UNIT_BYTES},
                                          {"live_bytes_error", "±", UNIT_BYTES}}});
    for (guint i = 0; i < lines->list->len; i++) {
        const struct line *line = lines->list->pdata[i];
        double bytes = (double)line->sum.peak_bytes, now = (double)line->sum.live_bytes;
        double blocks = (double)line->sum.peak_blocks;
        double blocks_error = ceil(sampled_calls_error(view->snapshot, blocks, bytes,
                                                       line->sum.heaviest_sample, SURE_OF_HIGHEST));
        if (line->sum.peak_bytes)
            table_add_row(table, NULL,
                          VALUES(bytes, of_gpu ? 0 : error_of(view, bytes, SURE_OF_HIGHEST),
                                 share_of(bytes, peak), blocks, of_gpu ? 0 : blocks_error, now,
                                 of_gpu ? 0 : error_of(view, now, SURE_OF_ONE)))
                ->source = line->source;
    }
    table_sort(table, 0);
    if (!of_gpu) view_advise(view, table);
}

static void add_tags(struct view *view, const struct lines *lines, double peak) {
    const struct snapshot *snapshot = view->snapshot;
    struct table *table =
        view_add_table(view, &(struct table){"tags", "Tags at the peak", "tag",
                                             .columns = {{"peak_bytes", "AT PEAK", UNIT_BYTES},
                                                         {"bytes_error", "±", UNIT_BYTES},
                                                         {"share", "SHARE", UNIT_SHARE},
                                                         {"live_bytes", "NOW", UNIT_BYTES},
                                                         {"live_bytes_error", "±", UNIT_BYTES}}});
    g_autofree struct row **rows = g_new0(struct row *, snapshot->tags.count + 1);
    EACH(account, snapshot->accounts) {
        if (account->tag == SNAPSHOT_NONE ||
            !lines_find(lines, snapshot, account->site, account->tag))
            continue;
        struct row **row = &rows[account->tag];
        const char *name = snapshot_text(snapshot, snapshot->tags.at[account->tag].name);
        if (!*row) *row = table_add_row(table, g_strdup(name), VALUES(0));
        double at_peak = (*row)->values[0] + (double)account->peak_bytes;
        double now = (*row)->values[3] + (double)account->live_bytes;
        memcpy((*row)->values,
               VALUES(at_peak, sampled_bytes_error(snapshot, at_peak, SURE_OF_HIGHEST),
                      share_of(at_peak, peak), now,
                      sampled_bytes_error(snapshot, now, SURE_OF_ONE)),
               sizeof(*row)->values);
    }
    table_sort(table, 0);
}

static void add_moment(GString *text, const struct snapshot *snapshot) {
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    g_string_append_printf(text, "%s into the run", time_text(seconds_of(profile->peak_ns)).text);
    if (profile->peak_frame)
        g_string_append_printf(text, ", in frame %" PRIu64, profile->peak_frame);
    else if (profile->frames)
        g_string_append(text, ", before the first frame");
    size_t flags = snapshot->flags.count;
    while (flags && flag_time_ns(&snapshot->flags.at[flags - 1]) > profile->peak_ns) flags--;
    if (flags)
        flag_add_name(g_string_append(text, ", after "), snapshot,
                      flag_ordinal(snapshot, &snapshot->flags.at[flags - 1]));
}

static void add_gpu(struct view *view, const struct analysis *analysis) {
    const struct snapshot *snapshot = view->snapshot;
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    if (profile->gpu_peak_bytes)
        add_sentence(view->summary, "On the GPU it was %s, %s into the run. Now there are %s.",
                     size_text(profile->gpu_peak_bytes).text,
                     time_text(seconds_of(profile->gpu_peak_ns)).text,
                     size_text(snapshot->points.at[snapshot->points.count - 1].gpu_bytes).text);
    view_add_total(view, "gpu_peak_bytes", (double)profile->gpu_peak_bytes);
    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, MEMORY_GPU, weigh);
    add_sites(view, lines, (double)profile->gpu_peak_bytes, true);
}

struct view *view_peak(const struct analysis *analysis, bool whole_run, GError **error) {
    (void)whole_run;
    struct view *view = view_of_profile("peak", analysis, error);
    if (!view) return NULL;
    const struct snapshot *snapshot = view->snapshot;
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    double peak = (double)profile->peak_bytes;
    double margin =
        (double)profile->peak_error + sampled_bytes_error(snapshot, peak, SURE_OF_HIGHEST);
    double now = (double)snapshot->points.at[snapshot->points.count - 1].live_bytes;
    g_autoptr(GString) moment = g_string_new(NULL);
    add_moment(moment, snapshot);
    double now_margin = sampled_bytes_error(snapshot, now, SURE_OF_ONE);
    add_sentence(view->summary, "The peak was %s%s of live blocks, %s. Now there are %s%s.",
                 view_mark(view), measured_text(amount_text(peak), margin).text, moment->str,
                 view_mark(view), measured_text(amount_text(now), now_margin).text);
    view_add_total(view, "peak_bytes", peak);
    view_add_total(view, "bytes_error", margin);
    view_add_total(view, "peak_seconds", seconds_of(profile->peak_ns));
    view_add_total(view, "peak_frame", (double)profile->peak_frame);
    view_add_total(view, "live_bytes", now);
    view_add_total(view, "live_bytes_error", now_margin);

    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, MEMORY_HEAP, weigh);
    add_sites(view, lines, peak, false);
    add_tags(view, lines, peak);
    add_gpu(view, analysis);
    view_hide_zero_errors(view);
    return view;
}
