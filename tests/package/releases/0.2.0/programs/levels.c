/* Levels of tracking, frames, and <sumac/probe.h>. */
#include "../../check.h"

#include <sumac/probe.h>
#include <sumac/sumac.h>

static bool add_gpu_bytes(const struct sumac_block *block, void *total) {
    if (block->flags & SUMAC_BLOCK_GPU) *(uint64_t *)total += block->size;
    return true;
}

int main(void) {
    CHECK(sumac_get_tracking() == (TRACKING ? SUMAC_TRACK_FULL : SUMAC_TRACK_OFF));
    CHECK(sumac_set_tracking(SUMAC_TRACK_LEAKS) && sumac_get_tracking() == SUMAC_TRACK_LEAKS);
    sumac_mark_frame();
    sumac_mark_present();

    uint64_t total = 0;
    sumac_announce_probe(SUMAC_PROBE_GPU);
    sumac_register_gpu_object("texture", 7, 100);
    sumac_update_gpu_object("texture", 7, 300, "grass");
    CHECK(sumac_visit_live_allocs(add_gpu_bytes, &total) && total == 300);

    sumac_site outer = sumac_use_site(sumac_script_site("level.lua", 20));
    void *block = sumac_malloc(10);
    sumac_use_site(outer);
    CHECK(!strcmp(sumac_block_info(block).file, "level.lua") && sumac_block_info(block).line == 20);
    sumac_free(block);
    return 0;
}
