/* A limit on one heap, and that heap's usage. It prints:
 *
 *     3 blocks, 9 MB of 10 MB
 */
#include <stdio.h>
#include <sumac/sumac.h>

int main(void) {
    sumac_heap *mod = sumac_heap_create("mod");
    if (!mod) return 1;
    sumac_heap_set_limit(mod, 10 << 20);
    int count = 0;
    while (sumac_heap_alloc(mod, 3 << 20)) count++;

    struct sumac_heap_usage usage;
    sumac_heap_get_usage(mod, &usage, sizeof usage);
    printf("%d blocks, %zu MB of %zu MB\n", count, usage.in_spans >> 20, usage.limit >> 20);
    sumac_heap_destroy(mod);
}
