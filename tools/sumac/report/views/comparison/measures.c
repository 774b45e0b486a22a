#include "report/views/comparison/measures.h"

#include "format/libraries.h"
#include "reader/ownership.h"
#include "report/views/errors.h"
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
        /* The game's own peak leaves out all of a driver's sites, so the parts of it do too. */
        enum party party =
            site_origin(sites, account->site).is_driver
                ? PARTY_DRIVER
                : party_of(sites, account->site, site_is_librarys_own(sites, account->site));
        if (party != PARTY_DRIVER &&
            !selection_takes_site(selection, account->site, account->tag, (struct tally){0}))
            party = PARTY_FILTERED_OUT;
        count(measures, party, account->site, &amounts);
        if (account->site == SNAPSHOT_NONE && profile->traits & SNAPSHOT_ACCOUNTS_MERGED)
            amounts_add(&measures->unplaced, &amounts);
    }
    measures->unplaced.of[PEAK] = (double)profile->unplaced_bytes;
}

/* Without frames, a rate would depend on the machine, so the whole run's churn is measured. */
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
