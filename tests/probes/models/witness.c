/* Lists the GPU objects that Sumac counts, for a model that is written in Python. */
#include <stdio.h>
#include <sumac/track.h>

static bool print_if_on_gpu(const struct sumac_block *block, void *text) {
    if (block->flags & SUMAC_BLOCK_GPU)
        fprintf(text, "%s\t%llu\n", block->family, (unsigned long long)block->size);
    return true;
}

/* A line for each, with its kind and size. The text lasts until the next call. */
SUMAC_API const char *list_gpu_objects(void) {
    static char text[1 << 20];
    FILE *stream = fmemopen(text, sizeof text, "w");
    *text = '\0';
    bool is_visited = stream && sumac_visit_live_allocs(print_if_on_gpu, stream);
    return stream && !fclose(stream) && is_visited ? text : NULL;
}
