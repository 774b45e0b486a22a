/* Puts a heap in the router's heap slot. It prints:
 *
 *     an entity in forest
 *     an entity in default
 */
#include <stdio.h>
#include <sumac/router.h>
#include <sumac/sumac.h>

static void spawn(void) {
    void *entity = sumac_block_alloc(sumac_router_get(SUMAC_SLOT_HEAP), 200);
    if (entity) printf("an entity in %s\n", sumac_heap_name(sumac_heap_of(entity)));
}

int main(void) {
    sumac_heap *level = sumac_heap_create("forest");
    struct sumac_heap_allocator allocator = sumac_make_heap_allocator(level);
    if (!level || !sumac_router_set(SUMAC_SLOT_HEAP, &allocator.base)) return 1;
    spawn();
    sumac_router_set(SUMAC_SLOT_HEAP, NULL);
    sumac_heap_destroy(level);
    spawn();
}
