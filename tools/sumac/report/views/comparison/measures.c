#include "report/views/comparison/measures.h"

#include "format/libraries.h"
#include "reader/coverage.h"
#include "reader/ownership.h"
#include "report/views/build.h"
#include "report/views/window.h"

#include <math.h>

void amounts_add(struct amounts *sum, const struct amounts *more) {
    for (enum measure measure = 0; measure < MEASURES; measure++)
        sum->of[measure] += more->of[measure];
    sum->heaviest_sample = fmax(sum->heaviest_sample, more->heaviest_sample);
}

static enum party party_of(const struct sites *sites, uint32_t site, bool is_librarys_own) {
    if (!is_librarys_own) return PARTY_GAME;
    const struct module *library = site_origin(sites, site).library;
    return library && library->traits & LIBRARY_DRIVER ? PARTY_DRIVER : PARTY_LIBRARY;
}

static void count(struct measures *measures, enum party party, uint32_t site,
                  const struct amounts *amounts) {
    amounts_add(&measures->totals[party], amounts);
    if (party == PARTY_GAME)
        amounts_add(&measures->sites[site_slot(measures->snapshot, site)], amounts);
}

static void count_live(struct measures *measures, const struct sites *sites,
                       struct selection *selection) {
    const struct snapshot *snapshot = sites->snapshot;
    EACH(block, snapshot->blocks) {
        if (!selection_takes(selection, block)) continue;
        struct amounts amounts = {0};
        struct tally tally = tally_of(snapshot, block);
        bool is_gpu = site_memory(snapshot, block->site) == MEMORY_GPU;
        amounts.of[is_gpu ? GPU : LIVE] = (double)tally.bytes;
        amounts.of[LIVE_BLOCKS] = (double)tally.blocks;
        if (!is_gpu && snapshot->verdicts.count &&
            snapshot->verdicts.at[block - snapshot->blocks.at].reach == SNAPSHOT_LOST) {
            amounts.of[LOST] = (double)tally.bytes;
            amounts.of[LOST_BLOCKS] = (double)tally.blocks;
        }
        count(measures, party_of(sites, block->site, block_is_librarys_own(sites, block)),
              block->site, &amounts);
    }
    EACH(mapping, snapshot->mappings) {
        if (selection_takes(selection, mapping))
            count(measures,
                  party_of(sites, mapping->site, site_is_librarys_own(sites, mapping->site)),
                  mapping->site, &(struct amounts){.of[MAPPED] = (double)mapping->size});
    }
}

static void count_accounts(struct measures *measures, const struct sites *sites,
                           struct selection *selection, enum snapshot_window_kind window) {
    const struct snapshot_profile *profile = snapshot_profile(sites->snapshot);
    EACH(account, sites->snapshot->accounts) {
        const struct snapshot_churn *churn = churn_in(account, window);
        struct amounts amounts = {.of[GPU_PEAK] = (double)account->peak_bytes};
        if (site_memory(sites->snapshot, account->site) == MEMORY_HEAP)
            amounts = (struct amounts){{[PEAK] = (double)account->peak_bytes,
                                        [CALLS] = (double)churn->calls / measures->frames,
                                        [ALLOCATED] = (double)churn->bytes / measures->frames,
                                        [MADE] = (double)account->total.calls},
                                       account->heaviest_sample};
        /* The profile's `own_peak_bytes` leaves out all of a driver's sites, so the game's amounts
         * must too. */
        enum party party =
            site_origin(sites, account->site).is_driver
                ? PARTY_DRIVER
                : party_of(sites, account->site, site_is_librarys_own(sites, account->site));
        if (party != PARTY_DRIVER &&
            !selection_takes_site(selection, account->site, account->tag, (struct tally){0}))
            party = PARTY_FILTERED_OUT;
        count(measures, party, account->site, &amounts);
        if (is_merged_site(sites->snapshot, account->site))
            amounts_add(&measures->unplaced, &amounts);
    }
    measures->unplaced.of[PEAK] = (double)profile->unplaced_bytes;
}

/* Without frames, a rate would depend on the machine's speed, so the churn of the whole run is
 * measured. */
struct measures measures_take(const struct analysis *analysis, const struct sites *sites,
                              bool with_profile, bool by_frames) {
    const struct snapshot *snapshot = sites->snapshot;
    struct measures measures = {snapshot, 1,
                                .sites = g_new0(struct amounts, snapshot->sites.count + 1)};
    g_autoptr(Selection) selection =
        selection_new(sites, &analysis->filter, analysis->suppressions, false);
    count_live(&measures, sites, selection);
    if (!with_profile) return measures;
    struct window window = window_choose(snapshot, !by_frames);
    if (by_frames) measures.frames = window.frames;
    count_accounts(&measures, sites, selection, window.kind);
    return measures;
}

double measures_error(const struct measures *measures, const struct amounts *amounts,
                      enum measure measure, double sureness) {
    if (measure != LIVE && measure != LOST && measure != PEAK && measure != CALLS &&
        measure != ALLOCATED)
        return 0;
    double frames = measure == CALLS || measure == ALLOCATED ? measures->frames : 1;
    double whole = amounts->of[measure] * frames;
    if (measure == PEAK) sureness += SURE_OF_HIGHEST - SURE_OF_ONE;
    if (measure != CALLS) return sampled_bytes_error(measures->snapshot, whole, sureness) / frames;
    return sampled_calls_error(measures->snapshot, whole, amounts->of[ALLOCATED] * frames,
                               amounts->heaviest_sample, sureness) /
           frames;
}

static bool sees_gpu(const struct measures *run) {
    return run->snapshot->process->traits & SNAPSHOT_SEES_GPU;
}

static bool is_stamped(const struct measures *run) {
    return snapshot_profile(run->snapshot)->traits & SNAPSHOT_LOGS_ARE_STAMPED;
}

/* A driver's scratch memory may be what makes the peak. So a game with the GPU probe also records
 * `own_peak_bytes`, which leaves the driver out. True if both runs have it. */
static bool have_own_peaks(const struct measures runs[SIDES]) {
    return sees_gpu(&runs[OLD]) && sees_gpu(&runs[NEW]) && is_stamped(&runs[OLD]) &&
           is_stamped(&runs[NEW]);
}

/* The true amount is between value - below and value + above. */
struct estimate {
    double value, below, above;
};

static struct estimate estimate_total(const struct measures runs[SIDES], enum side side,
                                      enum measure measure, double sureness) {
    const struct measures *run = &runs[side];
    const struct snapshot_profile *profile = snapshot_profile(run->snapshot);
    double error = measures_error(run, &run->totals[PARTY_GAME], measure, sureness);
    struct estimate total = {run->totals[PARTY_GAME].of[measure], error, error};
    if (measure != PEAK) return total;
    if (have_own_peaks(runs)) {
        double others =
            run->totals[PARTY_LIBRARY].of[PEAK] + run->totals[PARTY_FILTERED_OUT].of[PEAK];
        double most = fmin((double)profile->own_peak_bytes + (double)profile->gauge_error,
                           (double)profile->peak_bytes + (double)profile->peak_error) -
                      others;
        double value = fmax((double)profile->own_peak_bytes - others, total.value);
        double least = fmax(value - (double)profile->gauge_error, total.value);
        return (struct estimate){value, error + value - least, error + fmax(most - value, 0)};
    }
    total.above += (double)profile->peak_error;
    if (!is_stamped(run)) total.below += (double)profile->peak_error;
    return total;
}

struct change change_of_total(const struct measures runs[SIDES], enum measure measure) {
    struct estimate old = estimate_total(runs, OLD, measure, SURE_OF_ONE);
    struct estimate new = estimate_total(runs, NEW, measure, SURE_OF_ONE);
    return (struct change){{old.value, new.value},
                           fmax(old.below + new.above, old.above + new.below)};
}

static double change_for(const struct measures runs[SIDES], enum party party,
                         enum measure measure) {
    return runs[NEW].totals[party].of[measure] - runs[OLD].totals[party].of[measure];
}

bool was_tracked_in_part(const struct snapshot *snapshot) {
    return snapshot->process->traits & SNAPSHOT_STARTED_LATE ||
           coverage_has_level(snapshot, 0, LEVEL_OFF);
}

static bool has_gaps(const struct measures *run, enum measure measure) {
    const struct snapshot *snapshot = run->snapshot;
    bool is_of_profile = measure == PEAK || measure == GPU_PEAK || measure == ALLOCATED;
    return was_tracked_in_part(snapshot) ||
           (is_of_profile && snapshot_profile(snapshot)->traits & SNAPSHOT_COUNTS_DROPPED);
}

static void widen(struct growth *growth, double below, double above, const char *doubt) {
    if (below + above <= growth->most - growth->least) doubt = growth->doubt;
    *growth = (struct growth){growth->name, growth->bytes, growth->least - below,
                              growth->most + above, doubt};
}

/* The bytes to subtract from the growth of the game's share of the peak. If the others' share fell,
 * the peak may merely have moved to a moment at which the game holds more. So the game's share
 * counts as grown only by what exceeds that fall. */
static double excused_at_peak(const struct measures runs[SIDES], enum measure measure) {
    if (measure != PEAK && measure != GPU_PEAK) return 0;
    double others =
        change_for(runs, PARTY_LIBRARY, measure) + change_for(runs, PARTY_FILTERED_OUT, measure);
    if (measure == PEAK && !have_own_peaks(runs)) others += change_for(runs, PARTY_DRIVER, measure);
    return fmax(-others, 0);
}

struct growth growth_of(const struct measures runs[SIDES], enum measure measure, const char *name,
                        const char *doubt) {
    struct estimate old = estimate_total(runs, OLD, measure, SURE_FOR_GATE);
    struct estimate new = estimate_total(runs, NEW, measure, SURE_FOR_GATE);
    double bytes = new.value - old.value - excused_at_peak(runs, measure);
    struct growth growth = {name, bytes, bytes, bytes, NULL};
    bool is_sampled = coverage_has_level(runs[OLD].snapshot, 0, LEVEL_SAMPLE) ||
                      coverage_has_level(runs[NEW].snapshot, 0, LEVEL_SAMPLE);
    widen(&growth, new.below + old.above, new.above + old.below,
          is_sampled ? "the runs were sampled; use --track=leaks, or a higher limit"
                     : "threads report to the profile in steps; use a higher limit");
    bool sees_objects = sees_gpu(&runs[OLD]) && sees_gpu(&runs[NEW]);
    if (!sees_objects && measure != ALLOCATED)
        widen(&growth, 0, fmax(change_for(runs, PARTY_DRIVER, measure), 0),
              "the graphics driver has taken more, perhaps for the game's objects; run both builds "
              "with --gpu");
    if (measure != ALLOCATED)
        widen(
            &growth, 0, fmax(change_for(runs, PARTY_LIBRARY, measure), 0),
            "a system library has taken more, perhaps for the game's objects; see 'sumac report'");
    if ((measure == GPU || measure == GPU_PEAK) && sees_gpu(&runs[OLD]) != sees_gpu(&runs[NEW]))
        widen(&growth, INFINITY, INFINITY, "only one of the runs had --gpu");
    if (has_gaps(&runs[OLD], measure))
        widen(&growth, INFINITY, 0, "the old run was not tracked from start to end");
    if (has_gaps(&runs[NEW], measure)) {
        growth.most = INFINITY;
        growth.doubt = "the new run was not tracked from start to end";
    }
    return doubt ? (struct growth){name, bytes, -INFINITY, INFINITY, doubt} : growth;
}
