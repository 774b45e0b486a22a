/* What allocates in every frame, or every second. */
#include "common/text.h"
#include "report/views/build.h"
#include "report/views/lines.h"

#include <math.h>

struct stretch {
    bool is_whole, has_frames;
    double seconds, units; /* units are frames, or else seconds */
    double periods;
};

static struct stretch choose_stretch(const struct snapshot_profile *profile, bool whole_run) {
    double frames = (double)(whole_run ? profile->frames : profile->recent_frames);
    double seconds = seconds_of(profile->now_ns) -
                     seconds_of(whole_run ? profile->began_ns : profile->recent_ns);
    double periods = (double)(whole_run ? profile->periods : profile->recent_periods);
    return (struct stretch){whole_run, frames > 0, seconds, frames > 0 ? frames : seconds,
                            frames > 0 ? frames : periods};
}

static const char *start_of(const struct snapshot *snapshot, struct stretch stretch) {
    const struct snapshot_profile *profile = snapshot_profile(snapshot);
    if (stretch.is_whole || profile->recent_ns == profile->began_ns) return "tracking began";
    return profile->frames && profile->recent_frames + 1 == profile->frames ? "the first frame"
                                                                            : "the flag";
}

static uint64_t weigh_recent(const struct snapshot_account *account) {
    return account->recent.calls;
}

static uint64_t weigh_total(const struct snapshot_account *account) {
    return account->total.calls;
}

static struct table *add_sites(struct view *view, const char *key, const char *title, bool frames) {
    return view_add_table(
        view, &(struct table){
                  key, title,
                  .columns = {{"calls_per_unit", "CALLS", UNIT_RATE},
                              {"bytes_per_unit", "BYTES", UNIT_BYTES},
                              {"short_lived_share", "DIE IN IT", UNIT_SHARE},
                              {"active_share", frames ? "OF FRAMES" : "OF SECONDS", UNIT_SHARE},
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
                              {"copied_bytes_per_unit", "COPIED", UNIT_BYTES},
                              {"largest_bytes", "GROWS TO", UNIT_BYTES},
                              {"growths", NULL, UNIT_COUNT},
                              {"copied_bytes", NULL, UNIT_BYTES}}});
}

static void summarise(struct view *view, struct stretch stretch, const struct snapshot_churn *all) {
    const char *unit = stretch.has_frames ? "frame" : "second", *mark = view_mark(view);
    double calls = share_of((double)all->calls, stretch.units);
    g_autofree char *frames =
        stretch.has_frames ? g_strdup_printf("%.0f frames in ", stretch.units) : g_strdup("");
    add_sentence(
        view->summary,
        "%s%.*f calls and %s%s a %s, over %s%s since %s. %.0f%% of the blocks die within their %s.",
        mark, calls < 100, calls, mark,
        amount_text(share_of((double)all->bytes, stretch.units)).text, unit, frames,
        time_text(stretch.seconds).text, start_of(view->snapshot, stretch),
        100 * fmin(share_of((double)all->short_lived, (double)all->calls), 1), unit);
    if (!stretch.has_frames)
        add_sentence(view->notes,
                     "No frame has ended in this time. To count by frames, run with --gpu, or call "
                     "sumac_mark_frame() or sumac_end_frame().");
    view_add_total(view, "frames", stretch.has_frames ? stretch.units : 0);
    view_add_total(view, "seconds", stretch.seconds);
    view_add_total(view, "calls", (double)all->calls);
    view_add_total(view, "bytes", (double)all->bytes);
    view_add_total(view, "short_lived", (double)all->short_lived);
}

/* Returns the sum of the rows. `chains` is NULL for the GPU. */
static struct snapshot_churn add_rows(const struct analysis *analysis, struct stretch stretch,
                                      struct table *sites, struct table *chains) {
    bool whole_run = stretch.is_whole;
    g_autoptr(Lines) lines = lines_new(analysis, analysis->sites, chains ? MEMORY_HEAP : MEMORY_GPU,
                                       whole_run ? weigh_total : weigh_recent);
    struct snapshot_churn all = {0};
    for (guint i = 0; i < lines->list->len; i++) {
        const struct line *line = lines->list->pdata[i];
        const struct snapshot_churn *churn = whole_run ? &line->sum.total : &line->sum.recent;
        double calls = (double)churn->calls, bytes = (double)churn->bytes;
        double growths = (double)churn->growths, copied = (double)churn->copied_bytes;
        if (!churn->calls) continue;
        snapshot_churn_add(&all, churn);
        table_add_row(sites, NULL,
                      VALUES(share_of(calls, stretch.units), share_of(bytes, stretch.units),
                             fmin((double)churn->short_lived / calls, 1),
                             fmin(share_of((double)churn->periods, stretch.periods), 1), calls,
                             bytes, growths, copied))
            ->source = line->source;
        if (chains && churn->growths)
            table_add_row(chains, NULL,
                          VALUES(share_of(growths, stretch.units), share_of(copied, stretch.units),
                                 (double)line->sum.largest_growth, growths, copied))
                ->source = line->source;
    }
    table_sort(sites, 0);
    if (chains) table_sort(chains, 0);
    return all;
}

static void add_gpu(struct view *view, const struct analysis *analysis, struct stretch stretch) {
    bool frames = stretch.has_frames;
    struct table *sites =
        add_sites(view, "gpu_sites",
                  frames ? "GPU objects, for each frame" : "GPU objects, for each second", frames);
    struct snapshot_churn all = add_rows(analysis, stretch, sites, NULL);
    if (all.calls)
        add_sentence(view->summary, "On the GPU, %.1f objects and %s a %s.",
                     share_of((double)all.calls, stretch.units),
                     amount_text(share_of((double)all.bytes, stretch.units)).text,
                     frames ? "frame" : "second");
    view_add_total(view, "gpu_calls", (double)all.calls);
    view_add_total(view, "gpu_bytes", (double)all.bytes);
}

struct view *view_churn(const struct analysis *analysis, bool whole_run, GError **error) {
    struct view *view = view_of_profile("churn", analysis, error);
    if (!view) return NULL;
    struct stretch stretch = choose_stretch(snapshot_profile(view->snapshot), whole_run);
    bool frames = stretch.has_frames;
    struct table *sites = add_sites(
        view, "sites", frames ? "Sites, for each frame" : "Sites, for each second", frames);
    struct snapshot_churn all = add_rows(analysis, stretch, sites, add_chains(view, frames));
    summarise(view, stretch, &all);
    add_gpu(view, analysis, stretch);
    view_advise(view, sites);
    return view;
}
