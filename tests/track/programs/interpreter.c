/* interpreter FILE: recurses by a different path for each block, and takes a snapshot. */
#include "scenario.h"

#include <sumac/sumac.h>

enum { BLOCKS = 30000, DEPTH = 100 };

static void evaluate(unsigned long long path, int depth) {
    path = path * 6364136223846793005U + 1442695040888963407U;
    if (!depth) {
        REQUIRE(malloc(24)); /* the value */
    } else if (path >> 63) {
        evaluate(path, depth - 1);
    } else {
        evaluate(path + 1, depth - 1);
    }
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    sumac_flag_current_allocs();
    for (unsigned block = 0; block < BLOCKS; block++) evaluate(block * 77777ULL, DEPTH);
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    REQUIRE(sumac_write_snapshot(argv[1], SUMAC_SNAPSHOT_NO_SCAN) == 0);
    printf("%zu\n", stats.internal);
}
