#include "reader/coverage.h"

#include "common/messages.h"
#include "common/text.h"

#include <inttypes.h>

bool coverage_has_level(const struct snapshot *snapshot, uint64_t after, enum level level) {
    const struct snapshot_process *process = snapshot->process;
    /* If only unflagged blocks are wanted, or the snapshot has no others, then only the levels
     * since the flag matter. */
    bool since_flag = after >= process->flag || process->traits & SNAPSHOT_ONLY_UNFLAGGED;
    return (since_flag ? process->levels_since_flag : process->levels_so_far) >> level & 1;
}

static char *describe_older(const struct snapshot_process *process) {
    bool are_all_older = !(process->levels_so_far & (1 << LEVEL_OFF | 1 << LEVEL_SAMPLE));
    const char *advice =
        process->traits & SNAPSHOT_HAS_GRAPH ? " 'sumac report --view owners' has them." : "";
    if (!are_all_older || !process->untracked_blocks)
        return g_strconcat(
            "Blocks that are older than the tracking have no sites, and are left out.", advice,
            NULL);
    return g_strdup_printf(
        "Blocks that are older than the tracking have no sites, and are left out: %s in %" PRIu64
        ".%s",
        size_text(process->untracked_bytes).text, process->untracked_blocks, advice);
}

static char *describe_sampling(const struct snapshot_process *process, bool scales) {
    return g_strdup_printf(
        "Blocks were sampled, one in about every %s allocated. %s",
        size_text(process->sample_interval).text,
        scales ? "Figures with ~ are estimates, ± gives a 95% interval, and a site that holds less "
                 "than three times that size may be missing."
               : "Only those are listed; 'sumac report' on a snapshot estimates the rest.");
}

void coverage_add_notes(GPtrArray *notes, const struct snapshot *snapshot, uint64_t after,
                        bool scales) {
    const struct snapshot_process *process = snapshot->process;
    if (process->traits & SNAPSHOT_STARTED_LATE) g_ptr_array_add(notes, describe_older(process));
    if (coverage_has_level(snapshot, after, LEVEL_OFF))
        g_ptr_array_add(
            notes,
            g_strdup(
                "Tracking was off for part of the time, and the blocks made then are missing."));
    if (coverage_has_level(snapshot, after, LEVEL_SAMPLE))
        g_ptr_array_add(notes, describe_sampling(process, scales));
    if (process->traits & SNAPSHOT_INCOMPLETE)
        g_ptr_array_add(
            notes,
            g_strdup("Some of the game's memory could not be read, so blocks may be missing."));
    if (process->traits & SNAPSHOT_HAS_CUT_STACKS)
        g_ptr_array_add(notes, g_strdup("The call stacks filled depot_size, so some have only "
                                        "their innermost frames. Raise it to keep them whole."));
}

void coverage_print(const struct snapshot *snapshot, uint64_t after, bool scales) {
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    coverage_add_notes(notes, snapshot, after, scales);
    for (guint i = 0; i < notes->len; i++) print_message("%s", (char *)notes->pdata[i]);
}
