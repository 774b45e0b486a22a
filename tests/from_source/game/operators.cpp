/* A game in C++ that dumps what it leaked with new. */
#include <sumac/sumac.h>

const char sumac_default_options[] = "track=1,control=0";

static char *volatile texture;

int main() {
    sumac_flag_current_allocs();
    texture = new char[4321]; /* LEAK */
    return sumac_dump_unflagged_allocs("/dev/stdout") != 0;
}
