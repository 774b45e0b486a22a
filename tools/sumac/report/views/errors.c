#include "report/views/errors.h"

#include "reader/coverage.h"

#include <math.h>

/* Of a sum of samples, none of which stands for more than `heaviest`. The second term is for
 * estimates from few samples, which understate their own variance. */
static double sampling_error(double estimate, double heaviest, double sureness) {
    return sureness * sqrt(estimate * heaviest) + sureness * sureness * heaviest;
}

/* Each byte is sampled by itself, so the interval bounds the variance whatever the blocks' sizes.
 */
double sampled_bytes_error(const struct snapshot *snapshot, double bytes, double sureness) {
    if (!coverage_has_level(snapshot, 0, LEVEL_SAMPLE)) return 0;
    return ceil(sampling_error(bytes, (double)snapshot->process->sample_interval, sureness));
}

/* The calls may all be from a time that was not sampled, and more of their size have been missed.
 */
double sampled_calls_error(const struct snapshot *snapshot, double calls, double bytes,
                           double heaviest_sample, double sureness) {
    if (!coverage_has_level(snapshot, 0, LEVEL_SAMPLE)) return 0;
    double usual = 1 + (double)snapshot->process->sample_interval * calls / fmax(bytes, 1);
    return sampling_error(calls, fmax(heaviest_sample, usual), sureness);
}

struct measured_text measured_text(struct size_text value, double error_bytes) {
    struct measured_text result;
    g_snprintf(result.text, sizeof result.text, "%s%s%s", value.text, error_bytes > 0 ? " ±" : "",
               error_bytes > 0 ? amount_text(error_bytes).text : "");
    return result;
}
