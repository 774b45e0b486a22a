#include "reader/tally.h"

#include "common/text.h"

#include <inttypes.h>
#include <math.h>

/* This is the Horvitz-Thompson estimator. */
struct tally tally_of_sample(const struct snapshot_process *process,
                             const struct snapshot_block *block) {
    double weight = sample_weight(block->size, process->sample_interval),
           size = (double)block->size;
    return (struct tally){sample_blocks(block->size, process->sample_interval, block->number),
                          sample_bytes(block->size, process->sample_interval),
                          size * size * weight * (weight - 1)};
}

uint64_t margin_of_error(double variance) {
    return (uint64_t)ceil(1.96 * sqrt(variance));
}

struct tally_text tally_text(struct tally tally) {
    struct tally_text result;
    g_autofree char *error =
        tally.variance > 0
            ? g_strconcat(" ±", size_text(margin_of_error(tally.variance)).text, NULL)
            : g_strdup("");
    g_snprintf(result.text, sizeof result.text, "%s%s%s in %s%" PRIu64 " block%s",
               tally_mark(tally), size_text(tally.bytes).text, error, tally_mark(tally),
               tally.blocks, plural(tally.blocks));
    return result;
}
