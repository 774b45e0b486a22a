/* A game that links libsumac, and dumps what one level leaked. */
#include <stdlib.h>
#include <sumac/sumac.h>

const char sumac_default_options[] = "track=1,control=0";

static void *volatile texture;

int main(void) {
    sumac_flag_current_allocs();
    texture = malloc(4321); /* LEAK */
    return sumac_dump_unflagged_allocs("/dev/stdout") != 0;
}
