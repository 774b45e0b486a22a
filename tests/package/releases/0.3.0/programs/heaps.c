/* Heaps that a game creates, and frame memory that lasts for several frames. */
#include "../../check.h"

#include <sumac/router.h>
#include <sumac/scratch.h>
#include <sumac/sumac.h>

static void use_a_heap(sumac_heap *heap) {
    CHECK(!strcmp(sumac_heap_name(heap), "cave"));
    CHECK(sumac_heap_of(sumac_heap_alloc(heap, 100)) == heap);
    CHECK(*(int *)sumac_heap_calloc(heap, 10, sizeof(int)) == 0);
    CHECK(is_aligned(sumac_heap_aligned_alloc(heap, 256, 10), 256));

    CHECK(sumac_set_heap(heap) == NULL && sumac_current_heap() == heap);
    CHECK(sumac_heap_of(sumac_malloc(10)) == heap);
    CHECK(sumac_set_heap(NULL) == heap);

    struct sumac_heap_allocator allocator = sumac_make_heap_allocator(heap);
    CHECK(sumac_heap_of(sumac_block_alloc(&allocator.base, 40)) == heap);

    sumac_heap_set_limit(heap, 1 << 20);
    CHECK(!sumac_heap_alloc(heap, 2 << 20));
    GUARDED(struct sumac_heap_usage, usage);
    sumac_heap_get_usage(heap, &usage.value, sizeof usage.value);
    CHECK(usage.guard == GUARD && usage.value.in_use >= 200 && usage.value.limit == 1 << 20);
}

static void use_frames(void) {
    int *first = sumac_frame_alloc_for(2, sizeof *first);
    int *second = sumac_block_alloc(sumac_frame_allocator_for(SUMAC_MOST_FRAMES), sizeof *second);
    CHECK(first && second);
    *first = 1;
    *second = 2;
    sumac_end_frame(0);
    memset(sumac_frame_alloc(100), 0, 100);
    CHECK(*first == 1 && *second == 2);
}

int main(void) {
    sumac_heap *heap = sumac_heap_create("cave");
    CHECK(heap);
    use_a_heap(heap);
    sumac_heap_destroy(heap);
    use_frames();
    return 0;
}
