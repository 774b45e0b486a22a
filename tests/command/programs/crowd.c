/* crowd FILE: more stacks and flags than the profile can keep the churn of apart. After flag N,
 * each of 2,048 stacks makes N blocks in each of two frames. */
#include <stdlib.h>
#include <sumac/sumac.h>

enum { DEPTH = 11, FLAGS = 60 };

static void *volatile sink;

static void branch(int depth, int count) {
    if (depth) {
        branch(depth - 1, count);
        branch(depth - 1, count);
        return;
    }
    for (int i = 0; i < count; i++) free(sink = malloc(16));
}

int main(int argc, char **argv) {
    sumac_mark_frame();
    for (int flag = 1; flag <= FLAGS; flag++) {
        sumac_flag_current_allocs();
        for (int frame = 0; frame < 2; frame++) {
            branch(DEPTH, flag);
            sumac_mark_frame();
        }
    }
    return argc != 2 || sumac_write_snapshot(argv[1], 0);
}
