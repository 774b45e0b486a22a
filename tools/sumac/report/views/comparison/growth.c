#include "report/views/comparison/growth.h"

#include "reader/coverage.h"
#include "report/views/errors.h"

#include <math.h>

static bool sees_gpu(const struct measures *run) {
    return run->snapshot->process->traits & SNAPSHOT_SEES_GPU;
}

static bool is_stamped(const struct measures *run) {
    return snapshot_profile(run->snapshot)->traits & SNAPSHOT_LOGS_ARE_STAMPED;
}

/* A driver's scratch memory may be what makes the peak, so a game with a probe keeps a second one
 * that leaves the driver out. */
static bool have_own_peaks(const struct measures runs[SIDES]) {
    return sees_gpu(&runs[OLD]) && sees_gpu(&runs[NEW]) && is_stamped(&runs[OLD]) &&
           is_stamped(&runs[NEW]);
}

/* The truth is at most so far below and above the value. */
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

/* What others held at the peak counts for the game only if the game's own part grew too: the peak
 * may merely have moved to another moment. */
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
