/* The churn view: what allocates in every frame, or in every second if there are no frames.
 * window.h chooses the time that it covers. */
#include "report/views/build.h"
#include "report/views/lines.h"
#include "report/views/window.h"

#include <math.h>

/* The churn of one kind of memory, over one stretch. */
struct count {
    const struct snapshot *snapshot;
    const struct stretch *stretch;
    struct window window;
    bool is_sampled;
    /* The churn of the merged accounts (see is_merged_site); any line may lack this much. */
    struct snapshot_churn merged;
    struct snapshot_churn all; /* the sum of the rows */
    double heaviest_sample;
};

static uint64_t weigh_recent(const struct snapshot_account *account) {
    return account->recent.calls;
}

static uint64_t weigh_earlier(const struct snapshot_account *account) {
    return account->earlier.calls;
}

static struct table *add_sites(struct view *view, const char *key, const char *title,
                               struct window window) {
    bool has_shares = window.periods > 0;
    const char *active = window.frames > 0 ? "OF FRAMES" : "OF SECONDS";
    const char *dying = window.frames > 0 || has_shares ? "DIE IN IT" : "DIE IN FRAME";
    return view_add_table(
        view,
        &(struct table){key, title,
                        .columns = {{"calls_per_unit", "CALLS", UNIT_RATE},
                                    {"calls_per_unit_error", "±", UNIT_RATE},
                                    {"bytes_per_unit", "BYTES", UNIT_BYTES},
                                    {"bytes_per_unit_error", "±", UNIT_BYTES},
                                    {"short_lived_share", dying, UNIT_SHARE},
                                    {"short_lived_share_error", "±", UNIT_SHARE},
                                    {"active_share", has_shares ? active : NULL, UNIT_SHARE},
                                    {"active_share_error", has_shares ? "±" : NULL, UNIT_SHARE},
                                    {"calls", NULL, UNIT_COUNT},
                                    {"bytes", NULL, UNIT_BYTES},
                                    {"growths", NULL, UNIT_COUNT},
                                    {"copied_bytes", NULL, UNIT_BYTES}}});
}

static struct table *add_chains(struct view *view, bool frames) {
    return view_add_table(
        view, &(struct table){
                  "chains",
                  frames ? "Blocks that grow step by step: what a reserve would save each frame"
                         : "Blocks that grow step by step: what a reserve would save each second",
                  .columns = {{"growths_per_unit", "CALLS", UNIT_RATE},
                              {"growths_per_unit_error", "±", UNIT_RATE},
                              {"copied_bytes_per_unit", "COPIED", UNIT_BYTES},
                              {"copied_bytes_per_unit_error", "±", UNIT_BYTES},
                              {"largest_bytes", "GROWS TO", UNIT_BYTES},
                              {"growths", NULL, UNIT_COUNT},
                              {"copied_bytes", NULL, UNIT_BYTES}}});
}

static double calls_error(const struct count *count, uint64_t calls, uint64_t bytes,
                          double heaviest_sample) {
    return count->is_sampled ? sampled_calls_error(count->snapshot, (double)calls, (double)bytes,
                                                   heaviest_sample, SURE_OF_ONE)
                             : 0;
}

static double bytes_error(const struct count *count, uint64_t bytes) {
    return count->is_sampled ? sampled_bytes_error(count->snapshot, (double)bytes, SURE_OF_ONE) : 0;
}

struct share {
    double value, error;
};

static struct share share_between(double value, double least, double most) {
    value = fmin(value, 1);
    return (struct share){value, fmax(value - fmin(least, 1), fmin(most, 1) - value)};
}

/* The share of periods (frames or seconds) in which a line allocates. It has an error for three
 * reasons. The line's stacks may allocate in the same periods or in different ones. A period with
 * no sample may still have had calls. And the first period of a chosen stretch may have been
 * counted before the stretch began. */
static struct share active_share(const struct count *count, const struct line *line) {
    enum snapshot_window_kind kind = count->window.kind;
    double periods = count->window.periods;
    double most = (double)churn_in(&line->sum, kind)->periods + (double)count->merged.calls;
    if (count->stretch->accounts) most++;
    return share_between(share_of((double)line->most_periods[kind], periods),
                         share_of((double)line->sure_periods[kind], periods),
                         count->is_sampled || periods <= 0 ? 1 : most / periods);
}

static void add_row(const struct count *count, const struct line *line, struct table *sites) {
    const struct snapshot_churn *churn = churn_in(&line->sum, count->window.kind);
    double units = count->window.units, calls = (double)churn->calls;
    double error = calls_error(count, churn->calls, churn->bytes, line->sum.heaviest_sample) +
                   (double)count->merged.calls;
    double older =
        count->stretch->accounts ? (double)MIN(line->sum.live_blocks, churn->short_lived) : 0;
    struct share active = active_share(count, line);
    table_add_row(
        sites, NULL,
        VALUES(share_of(calls, units), share_of(error, units),
               share_of((double)churn->bytes, units),
               share_of(bytes_error(count, churn->bytes) + (double)count->merged.bytes, units),
               fmin((double)churn->short_lived / calls, 1), fmin((error + older) / calls, 1),
               active.value, active.error, calls, (double)churn->bytes, (double)churn->growths,
               (double)churn->copied_bytes))
        ->source = line->source;
}

static void add_chain(const struct count *count, const struct line *line, struct table *chains) {
    const struct snapshot_churn *churn = churn_in(&line->sum, count->window.kind);
    double units = count->window.units;
    double growths = (double)churn->growths, copied = (double)churn->copied_bytes;
    double growths_error =
        calls_error(count, churn->growths, churn->bytes, line->sum.heaviest_sample) +
        (double)count->merged.growths;
    double copied_error =
        bytes_error(count, churn->copied_bytes) + (double)count->merged.copied_bytes;
    table_add_row(chains, NULL,
                  VALUES(share_of(growths, units), share_of(growths_error, units),
                         share_of(copied, units), share_of(copied_error, units),
                         (double)line->sum.largest_growth, growths, copied))
        ->source = line->source;
}

/* `chains` is NULL for the GPU. */
static void add_rows(const struct analysis *analysis, struct count *count, struct table *sites,
                     struct table *chains) {
    static weigher *const weighers[SNAPSHOT_WINDOWS] = {[SNAPSHOT_WHOLE] = weigh_by_calls,
                                                        [SNAPSHOT_RECENT] = weigh_recent,
                                                        [SNAPSHOT_EARLIER] = weigh_earlier};
    enum memory memory = chains ? MEMORY_HEAP : MEMORY_GPU;
    weigher *weigh = weighers[count->window.kind];
    const GArray *chosen = count->stretch->accounts;
    g_autoptr(Lines) lines = chosen ? lines_of_accounts(analysis, chosen, memory, weigh)
                                    : lines_new(analysis, analysis->sites, memory, weigh);
    for (guint i = 0; i < lines->list->len; i++) {
        const struct line *line = lines->list->pdata[i];
        const struct snapshot_churn *churn = churn_in(&line->sum, count->window.kind);
        snapshot_churn_add(&count->all, churn);
        count->heaviest_sample = fmax(count->heaviest_sample, line->sum.heaviest_sample);
        if (churn->calls) add_row(count, line, sites);
        if (churn->growths && chains) add_chain(count, line, chains);
    }
    table_sort(sites, 0);
    if (chains) table_sort(chains, 0);
}

static void summarise(struct view *view, const struct count *count) {
    struct window window = count->window;
    const struct snapshot_churn *all = &count->all;
    double calls = share_of((double)all->calls, window.units);
    double calls_off = calls_error(count, all->calls, all->bytes, count->heaviest_sample);
    double bytes_off = bytes_error(count, all->bytes);
    if (count->stretch->lacks_merged) {
        calls_off += (double)count->merged.calls;
        bytes_off += (double)count->merged.bytes;
    }
    const char *unit = window.frames > 0 ? "frame" : "second", *mark = view_mark(view);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s%.*f", mark, calls < 100, calls);
    if (calls_off > 0)
        g_string_append_printf(text, " ±%.*f", calls < 100, share_of(calls_off, window.units));
    g_string_append_printf(text, " calls and %s%s a %s, over ", mark,
                           measured_text(amount_text(share_of((double)all->bytes, window.units)),
                                         share_of(bytes_off, window.units))
                               .text,
                           unit);
    if (window.frames > 0) g_string_append_printf(text, "%.0f frames in ", window.frames);
    g_string_append_printf(text, "%s %s", time_text(window.seconds).text, count->stretch->name);
    g_string_append_printf(text, ". %s%.0f%% of the blocks die within their %s.", mark,
                           100 * fmin(share_of((double)all->short_lived, (double)all->calls), 1),
                           window.periods > 0 ? unit : "frame");
    g_ptr_array_add(view->summary, g_string_free(text, false));
    if (window.frames <= 0)
        add_sentence(view->notes,
                     "No frame has ended in this time. To count by frames, run with --gpu, or call "
                     "sumac_mark_frame() or sumac_end_frame().");
    view_add_total(view, "frames", window.frames);
    view_add_total(view, "seconds", window.seconds);
    view_add_total(view, "calls", (double)all->calls);
    view_add_total(view, "calls_error", calls_off);
    view_add_total(view, "bytes", (double)all->bytes);
    view_add_total(view, "bytes_error", bytes_off);
    view_add_total(view, "short_lived", (double)all->short_lived);
}

static void add_gpu(struct view *view, const struct analysis *analysis,
                    const struct stretch *stretch) {
    struct window window = stretch->window;
    bool frames = window.frames > 0;
    struct count count = {view->snapshot, stretch, .window = window};
    add_rows(analysis, &count,
             add_sites(view, "gpu_sites",
                       frames ? "GPU objects, for each frame" : "GPU objects, for each second",
                       window),
             NULL);
    if (count.all.calls)
        add_sentence(view->summary, "On the GPU, %.1f objects and %s a %s.",
                     share_of((double)count.all.calls, window.units),
                     amount_text(share_of((double)count.all.bytes, window.units)).text,
                     frames ? "frame" : "second");
    view_add_total(view, "gpu_calls", (double)count.all.calls);
    view_add_total(view, "gpu_bytes", (double)count.all.bytes);
}

struct view *view_churn(const struct analysis *analysis, bool whole_run, GError **error) {
    g_autoptr(View) view = view_of_profile("churn", analysis, error);
    g_auto(Stretch) stretch = {0};
    if (!view || !stretch_choose(&stretch, analysis, whole_run, error)) return NULL;
    struct count count = {view->snapshot, &stretch, stretch.window, view->is_estimated,
                          .merged = stretch.merged};
    bool frames = count.window.frames > 0;
    struct table *sites = add_sites(
        view, "sites", frames ? "Sites, for each frame" : "Sites, for each second", count.window);
    add_rows(analysis, &count, sites, add_chains(view, frames));
    summarise(view, &count);
    add_gpu(view, analysis, &stretch);
    view_advise(view, sites);
    view_hide_zero_errors(view);
    return g_steal_pointer(&view);
}
