/* Sums of blocks. A sampled block counts for all the blocks that it stands for, and makes the sum
 * an estimate. */
#pragma once

#include "reader/snapshot.h"

struct tally {
    uint64_t blocks, bytes;
    double variance, blocks_variance; /* of `bytes` and `blocks`; 0 if those are exact */
};

static inline void tally_add(struct tally *tally, struct tally more) {
    tally->blocks += more.blocks;
    tally->bytes += more.bytes;
    tally->variance += more.variance;
    tally->blocks_variance += more.blocks_variance;
}

/* Blocks of zero bytes still use memory, so for them the count is compared. */
static inline bool tally_grew(struct tally before, struct tally after) {
    return after.bytes > before.bytes || (!after.bytes && after.blocks > before.blocks);
}

struct tally tally_of_sample(const struct snapshot_process *process,
                             const struct snapshot_block *block);

static inline struct tally tally_of(const struct snapshot *snapshot,
                                    const struct snapshot_block *block) {
    return block->sampled ? tally_of_sample(snapshot->process, block)
                          : (struct tally){1, block->size, 0, 0};
}

/* Half the width of the 95% confidence interval of a sum that has this variance. */
uint64_t margin_of_error(double variance);

/* "~" for an estimate, and otherwise "". */
static inline const char *tally_mark(struct tally tally) {
    return tally.variance > 0 ? "~" : "";
}

/* "1.5 MB in 12 blocks", or "~1.5 MB ±0.2 MB in ~12 ±2 blocks". */
struct tally_text {
    char text[96];
};
struct tally_text tally_text(struct tally tally);
