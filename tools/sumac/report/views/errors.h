/* How far the figures of a profile can be from the truth. */
#pragma once

#include "common/text.h"
#include "reader/snapshot.h"

/* In standard deviations. The highest of many estimates is likely to be one that is too high. A
 * gate runs thousands of times, and must hardly ever be wrong. */
#define SURE_OF_ONE 1.96
#define SURE_OF_HIGHEST 4.0
#define SURE_FOR_GATE 5.0

/* Of an estimate of the heap's bytes. 0 if the game was never sampled. */
double sampled_bytes_error(const struct snapshot *snapshot, double bytes, double sureness);

/* Of an estimate of how many calls asked for so many bytes. 0 likewise. `heaviest_sample` is the
 * most blocks that one of their samples stands for. */
double sampled_calls_error(const struct snapshot *snapshot, double calls, double bytes,
                           double heaviest_sample, double sureness);

/* "1.5 MB", or "1.5 MB ±8.0 KB" if there is an error. */
struct measured_text {
    char text[2 * sizeof(struct size_text) + 4];
};
struct measured_text measured_text(struct size_text value, double error_bytes);
