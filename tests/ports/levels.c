/* Keeps levels in heaps and under a tag. A 32-bit lodger finds its blocks in another way, and the
 * frames of strdup and stdio differ on each port. */
#include "kit/require.h"

#include <pthread.h>
#include <string.h>
#include <sumac/sumac.h>

enum { BLOCKS = 3000, LEVELS = 3 };

static char *blocks[BLOCKS], *title;

static size_t size_of(size_t index) {
    return index % 100 ? 1 + index % 700 : 50000 + index;
}

static uint64_t tagged_bytes(void) {
    struct sumac_tag_stats stats;
    sumac_get_tag_stats(sumac_tag_named("level"), &stats, sizeof stats);
    return stats.live_bytes;
}

/* Blocks 1, 2, 4, 5 and so on are in the heap, and the odd ones have the tag. */
static uint64_t load(sumac_heap *heap) {
    uint64_t tagged = 0;
    for (size_t i = 0; i < BLOCKS; i++) {
        sumac_set_heap(i % 3 == 1 ? heap : NULL);
        sumac_set_tag(i % 2 ? sumac_tag_named("level") : SUMAC_NO_TAG);
        blocks[i] = i % 3 == 2 ? sumac_heap_alloc(heap, 1) : malloc(1);
        MUST((blocks[i] = realloc(blocks[i], size_of(i))) != NULL);
        memset(blocks[i], (char)i, size_of(i));
        tagged += i % 2 * size_of(i);
    }
    sumac_set_heap(NULL);
    sumac_set_tag(SUMAC_NO_TAG);
    return tagged;
}

static void *free_most(void *heap) {
    for (size_t i = 0; i < BLOCKS; i++) {
        MUST(sumac_heap_of(blocks[i]) == (i % 3 ? heap : NULL));
        MUST(blocks[i][0] == (char)i && blocks[i][size_of(i) - 1] == (char)i);
        if (i % 3 == 0 || i % 5) free(blocks[i]);
        blocks[i] = NULL;
    }
    return NULL;
}

int main(void) {
    for (int level = 0; level < LEVELS; level++) {
        sumac_heap *heap = sumac_heap_create("level");
        sumac_set_heap(heap);
        FILE *file = fopen("/dev/null", "w");
        title = strdup("the level's");
        MUST(!sumac_heap_of(file) && sumac_heap_of(title) == heap);
        MUST(load(heap) == tagged_bytes());
        pthread_t thread;
        if (level % 2)
            free_most(heap);
        else
            MUST(!pthread_create(&thread, NULL, free_most, heap) && !pthread_join(thread, NULL));
        MUST(tagged_bytes() > 0);
        sumac_heap_destroy(heap);
        MUST(tagged_bytes() == 0 && fputs("still open", file) >= 0 && fclose(file) == 0);
    }
    puts("played");
}
