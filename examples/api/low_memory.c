/* A hard limit on the heap, and a callback that frees memory before an allocation fails. It prints:
 *
 *     the level fits
 *     a second one does not fit
 */
#include <stdio.h>
#include <stdlib.h>
#include <sumac/sumac.h>

const char sumac_default_options[] = "reserve=32M,limit=64M";

static void *spare_textures;

static bool drop_textures(size_t size, void *context) {
    (void)size, (void)context;
    if (!spare_textures) return false;
    free(spare_textures);
    spare_textures = NULL;
    return true;
}

int main(void) {
    sumac_set_low_memory_callback(drop_textures, NULL);
    spare_textures = sumac_malloc(40 << 20);
    printf("the level %s\n", sumac_malloc(40 << 20) ? "fits" : "does not fit");
    printf("a second one %s\n", sumac_malloc(40 << 20) ? "fits" : "does not fit");
}
