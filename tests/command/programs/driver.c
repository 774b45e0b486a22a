/* Passes for a graphics driver, by the name of its file. */
#include <stdlib.h>

void driver_draw(size_t scratch_bytes, size_t kept_bytes);

void driver_draw(size_t scratch_bytes, size_t kept_bytes) {
    static void *volatile cache;
    void *volatile scratch = malloc(scratch_bytes);
    free(scratch);
    if (!cache) cache = malloc(kept_bytes + 1);
}
