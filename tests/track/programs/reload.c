/* reload FIRST.so SECOND.so LEVEL: one plugin takes the place of another while the tracking is at
 * this level, and so may not see the loader allocate. Each block must name its own plugin. */
#include "scenario.h"

#include <dlfcn.h>
#include <stdint.h>
#include <sumac/sumac.h>

static uint64_t stack_id;

static void allocate(void) {
    void *block = malloc(100 << 20); /* so large that it is always sampled */
    stack_id = sumac_block_info(block).stack_id;
    free(block);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 4);
    uint64_t ids[2];
    void *plugin = NULL;
    for (int round = 0; round < 12; round++) {
        /* The first two rounds find what is right. */
        REQUIRE(sumac_set_tracking(round < 2 ? SUMAC_TRACK_FULL : strtol(argv[3], NULL, 10)));
        if (plugin) dlclose(plugin);
        REQUIRE(plugin = dlopen(argv[1 + round % 2], RTLD_NOW));
        void (*call)(void (*)(void)) = dlsym(plugin, "plugin_call");
        REQUIRE(sumac_set_tracking(SUMAC_TRACK_SAMPLE + round / 2 % 3));
        call(allocate);
        if (round < 2) ids[round] = stack_id;
        REQUIRE(stack_id && stack_id == ids[round % 2]);
    }
    REQUIRE(ids[0] != ids[1]);
}
