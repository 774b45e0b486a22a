/* A tag with a budget, whose callback drops the oldest sound. It prints:
 *
 *     6 dropped, 4000000 bytes live, 5000000 at the peak
 */
#include <inttypes.h>
#include <stdio.h>
#include <sumac/sumac.h>

static void *sounds[10];
static int oldest;

static void drop_oldest(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *context) {
    (void)tag, (void)live_bytes, (void)budget, (void)context;
    sumac_free(sounds[oldest++]);
}

int main(void) {
    sumac_tag audio = sumac_tag_named("audio");
    sumac_set_tag_budget(audio, 4000000, drop_oldest, NULL);
    sumac_tag outer = sumac_set_tag(audio);
    for (int i = 0; i < 10; i++) sounds[i] = sumac_malloc(1000000);
    sumac_set_tag(outer);

    struct sumac_tag_stats stats;
    sumac_get_tag_stats(audio, &stats, sizeof stats);
    printf("%d dropped, %" PRIu64 " bytes live, %" PRIu64 " at the peak\n", oldest,
           stats.live_bytes, stats.peak_bytes);
}
