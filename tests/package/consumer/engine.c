/* A game that names nothing in libsumac itself, which the linker must keep all the same. Its own
 * names are also private ones of the engine's. */
#include <stdio.h>
#include <sumac/router.h>
#include <sumac/scratch.h>

const char sumac_default_options[] = "track=1,control=0,dump_at_exit=/dev/stdout";

int frame_release, thread_create;
static char *volatile text;

int main(void) {
    size_t size = 4321;
    char *scratch = sumac_stack_alloc(size);
    if (!scratch || !sumac_frame_alloc(size)) return 1;
    snprintf(scratch, size, "%*s", (int)size - 1, "");
    text = __builtin_strdup(scratch); /* LEAK */
    sumac_stack_free(scratch, size);
    sumac_end_frame(0);
    return frame_release + thread_create;
}
