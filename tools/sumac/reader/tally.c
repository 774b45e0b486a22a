#include "reader/tally.h"

#include "common/text.h"

#include <inttypes.h>
#include <math.h>

/* This is the Horvitz-Thompson estimator: a block that was sampled with probability p counts 1/p
 * times. */
struct tally tally_of_sample(const struct snapshot_process *process,
                             const struct snapshot_block *block) {
    double weight = sample_weight(block->size, process->sample_interval),
           size = (double)block->size;
    return (struct tally){sample_blocks(block->size, process->sample_interval, block->number),
                          sample_bytes(block->size, process->sample_interval),
                          size * size * weight * (weight - 1), weight * (weight - 1)};
}

uint64_t margin_of_error(double variance) {
    return (uint64_t)ceil(1.96 * sqrt(variance));
}

struct tally_text tally_text(struct tally tally) {
    struct tally_text result;
    if (tally.variance > 0)
        g_snprintf(result.text, sizeof result.text, "~%s ±%s in ~%" PRIu64 " ±%" PRIu64 " blocks",
                   size_text(tally.bytes).text, size_text(margin_of_error(tally.variance)).text,
                   tally.blocks, margin_of_error(tally.blocks_variance));
    else
        g_snprintf(result.text, sizeof result.text, "%s in %" PRIu64 " block%s",
                   size_text(tally.bytes).text, tally.blocks, plural(tally.blocks));
    return result;
}
