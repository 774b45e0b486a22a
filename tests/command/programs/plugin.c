/* Leaks a block. Tests build it in many ways, as a plugin or, with -DALONE, as a program. */
#include <stdlib.h>

void *volatile plugin_sink;

__attribute__((always_inline)) static inline void *make_block(void) {
    return malloc(304); /* PLUGIN_LEAK */
}

__attribute__((noinline)) void plugin_leak(void) {
    plugin_sink = make_block(); /* PLUGIN_CALLER */
}

#ifdef ALONE
#include <sumac/sumac.h>

int main(int argc, char **argv) {
    sumac_flag_current_allocs();
    plugin_leak();
    return argc != 2 || sumac_write_snapshot(argv[1], SUMAC_SNAPSHOT_NO_SCAN);
}
#endif
