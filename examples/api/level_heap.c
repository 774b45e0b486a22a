/* A heap for a level, which one call destroys. It prints:
 *
 *     the path is in forest
 */
#include <stdio.h>
#include <stdlib.h>
#include <sumac/sumac.h>

int main(void) {
    sumac_heap *level = sumac_heap_create("forest");
    if (!level) return 1;
    for (int i = 0; i < 10000; i++)
        if (!sumac_heap_alloc(level, 64)) return 1; /* nothing will free these one by one */

    int *path = sumac_heap_calloc(level, 10, sizeof *path);
    int *longer = path ? realloc(path, 1000 * sizeof *path) : NULL;
    if (!longer) return 1;
    printf("the path is in %s\n", sumac_heap_name(sumac_heap_of(longer)));
    free(longer);

    sumac_heap_destroy(level);
}
