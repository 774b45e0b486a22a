/* <sumac/allocator.h>, <sumac/router.h> and <sumac/scratch.h>. */
#include "../../check.h"

#include <sumac/router.h>
#include <sumac/scratch.h>

enum { CAPACITY = 256, KB = 1024 };

/* A game's own allocator, with every operation. Small blocks have a capacity of CAPACITY. */
static struct counter {
    sumac_allocator base;
    size_t blocks, resizes, moves;
} counter;

static size_t own_capacity(sumac_allocator *self, void *block, size_t size) {
    CHECK(self == &counter.base && block);
    return size < CAPACITY ? CAPACITY : size;
}

static void *own_alloc(sumac_allocator *self, size_t size) {
    CHECK(self == &counter.base && size > 0);
    counter.blocks++;
    return malloc(size < CAPACITY ? CAPACITY : size);
}

static void own_free(sumac_allocator *self, void *block, size_t size) {
    CHECK(self == &counter.base && size > 0);
    counter.blocks--;
    free(block);
}

static bool own_resize(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    counter.resizes++;
    return new_size <= own_capacity(self, block, size);
}

static void *own_move(sumac_allocator *self, void *block, size_t size, size_t new_size) {
    CHECK(self == &counter.base && new_size > size);
    counter.moves++;
    return realloc(block, new_size);
}

static void own_get_stats(sumac_allocator *self, struct sumac_allocator_stats *stats) {
    stats->in_use = ((struct counter *)self)->blocks;
}

static const struct sumac_allocator_ops own_ops = {
    sizeof own_ops, own_alloc, own_free, own_capacity, own_resize, own_move, own_get_stats};

static struct sumac_allocator_stats stats_of(sumac_allocator *allocator) {
    GUARDED(struct sumac_allocator_stats, stats);
    sumac_get_allocator_stats(allocator, &stats.value, sizeof stats.value);
    CHECK(stats.guard == GUARD);
    return stats.value;
}

static void use_every_family(sumac_allocator *allocator) {
    void *block = sumac_block_alloc(allocator, 0);
    void *aligned = sumac_block_alloc_aligned(allocator, 100, 512);
    CHECK(is_aligned(block, SUMAC_BLOCK_ALIGNMENT) && is_aligned(aligned, 512));
    sumac_block_free_aligned(allocator, aligned, 100, 512);
    sumac_block_free(allocator, block, 0);

    sumac_buffer buffer = sumac_buffer_alloc(allocator, 10);
    CHECK(buffer.data && buffer.capacity >= 10);
    memcpy(buffer.data, "kept", 5);
    CHECK(sumac_buffer_resize(allocator, &buffer, 5000) && buffer.capacity >= 5000);
    CHECK(strcmp(buffer.data, "kept") == 0);
    sumac_buffer_free(allocator, &buffer);
    CHECK(!buffer.data && !buffer.capacity);

    char *sized = sumac_allocator_malloc(allocator, 10);
    CHECK(sized && sumac_allocator_size_of(sized) == 10);
    sized = sumac_allocator_realloc(allocator, memcpy(sized, "kept", 5), 3000);
    CHECK(sized && strcmp(sized, "kept") == 0 && sumac_allocator_size_of(sized) == 3000);
    sumac_allocator_free(allocator, sized);
}

static void own_allocator(void) {
    sumac_allocator *original = sumac_router_get(SUMAC_SLOT_HEAP);
    CHECK(sumac_router_set(SUMAC_SLOT_HEAP, &counter.base));
    sumac_buffer buffer = sumac_buffer_alloc(sumac_router_get(SUMAC_SLOT_HEAP), 1);
    struct sumac_allocator_stats stats = stats_of(&counter.base);
    CHECK(buffer.capacity == CAPACITY && stats.in_use == 1 && stats.peak == SUMAC_NOT_APPLICABLE);
    sumac_buffer_free(&counter.base, &buffer);
    use_every_family(&counter.base);
    CHECK(counter.blocks == 0 && counter.resizes > 0 && counter.moves > 0);
    CHECK(sumac_router_set(SUMAC_SLOT_HEAP, NULL) && sumac_router_get(SUMAC_SLOT_HEAP) == original);
}

/* The inlined code moves the cursors, so the library must agree with it on what they mean. The
 * sizes add up to more than was reserved, which takes the calls through the slow paths too. */
static void stack_memory(void) {
    sumac_allocator *stack = sumac_router_get(SUMAC_SLOT_STACK);
    char *blocks[40];
    for (int i = 0; i < 40; i++) {
        blocks[i] = sumac_stack_alloc(10 * KB);
        CHECK(is_aligned(blocks[i], SUMAC_BLOCK_ALIGNMENT));
        memset(blocks[i], i, 10 * KB);
    }
    size_t in_use = stats_of(stack).in_use;
    CHECK(in_use >= 400 * KB);
    sumac_mark mark = sumac_stack_mark();
    CHECK(sumac_stack_alloc(100) && sumac_stack_alloc(1000 * KB));
    sumac_stack_release(mark);
    CHECK(stats_of(stack).in_use == in_use);
    for (int i = 39; i >= 0; i--) {
        CHECK(blocks[i][0] == i && blocks[i][10 * KB - 1] == i);
        sumac_stack_free(blocks[i], 10 * KB);
    }
    CHECK(stats_of(stack).in_use == 0 && stats_of(stack).peak >= 400 * KB);
}

static void frame_memory(void) {
    for (int frame = 0; frame < 3; frame++) {
        char *blocks[200];
        for (int i = 0; i < 200; i++) {
            blocks[i] =
                i % 2 ? sumac_frame_alloc(KB) : sumac_block_alloc(sumac_frame_allocator(), KB);
            CHECK(is_aligned(blocks[i], SUMAC_BLOCK_ALIGNMENT));
            memset(blocks[i], i % 100, KB);
        }
        for (int i = 0; i < 200; i++)
            CHECK(blocks[i][0] == i % 100 && blocks[i][KB - 1] == i % 100);
        CHECK(stats_of(sumac_frame_allocator()).in_use >= 200 * KB);
        sumac_end_frame(0);
        CHECK(stats_of(sumac_frame_allocator()).in_use == 0);
    }
}

int main(void) {
    counter.base.ops = &own_ops;
    struct sumac_memory_config config = {.debug = &counter.base,
                                         .stack_size = 64 * KB,
                                         .frame_size = 64 * KB,
                                         .temp_size = 2048 * KB,
                                         .solver_size = 8192 * KB};
    CHECK(sumac_memory_init(&config, sizeof config) && sumac_thread_init());
    sumac_allocator *temp = sumac_router_get(SUMAC_SLOT_TEMP);
    sumac_allocator *solver = sumac_router_get(SUMAC_SLOT_SOLVER);
    CHECK(sumac_router_get(SUMAC_SLOT_DEBUG) == &counter.base);
    CHECK(stats_of(temp).reserved >= 2048 * KB && stats_of(solver).reserved >= 8192 * KB);

    for (int slot = SUMAC_SLOT_HEAP; slot <= SUMAC_SLOT_DEBUG; slot++)
        use_every_family(sumac_router_get(slot));
    own_allocator();
    stack_memory();
    frame_memory();

    sumac_thread_sleep();
    CHECK(stats_of(temp).reserved == 0);
    sumac_memory_collect(SUMAC_COLLECT_ALL);
    CHECK(stats_of(solver).reserved == 0);
    CHECK(sumac_router_set(SUMAC_SLOT_SOLVER, &counter.base));
    sumac_thread_quit();
    CHECK(sumac_router_get(SUMAC_SLOT_SOLVER) == solver);
    sumac_memory_quit();
    CHECK(sumac_router_get(SUMAC_SLOT_DEBUG) != &counter.base);
    return 0;
}
