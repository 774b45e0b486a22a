/* What <sumac/probe.h> added for scripts' stacks and objects, and for the shapes of images. */
#define _GNU_SOURCE
#include "../../check.h"

#include <sumac/probe.h>
#include <sumac/sumac.h>

static void *table;
static volatile int times_located;

static sumac_site locate(const void **interpreter) {
    *interpreter = (const void *)locate;
    times_located++;
    return SUMAC_NO_SITE;
}

static void walk(sumac_script_report_fn *report, bool with_contents, void *context) {
    report(table, 0, with_contents ? "with_contents" : "_G.units", context);
}

int main(void) {
    CHECK(sumac_set_tracking(SUMAC_TRACK_LEAKS) && sumac_add_script_walker(walk));
    sumac_site caller = sumac_script_call(SUMAC_NO_SITE, "main.lua", 3);
    sumac_site outer = sumac_use_site(sumac_script_call(caller, "level.lua", 20));
    table = sumac_malloc(10);
    sumac_use_site(outer);
    CHECK(!strcmp(sumac_block_info(table).file, "level.lua"));

    sumac_follow_script(locate);
    sumac_free(sumac_malloc(10));
    sumac_follow_script(NULL);
    CHECK(times_located > 0);

    sumac_register_gpu_object("texture", 7, 100);
    sumac_describe_gpu_object("texture", 7, &(sumac_gpu_shape){5, 5, 1, 1, 1, "RGBA8"});

    static char saved[1 << 20];
    FILE *file = sumac_write_snapshot("game.sumac", 0) == 0 ? fopen("game.sumac", "r") : NULL;
    CHECK(file);
    size_t size = fread(saved, 1, sizeof saved, file);
    fclose(file);
    CHECK(memmem(saved, size, "_G.units", 8) && memmem(saved, size, "RGBA8", 5));
    return 0;
}
