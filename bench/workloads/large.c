/* Large, growing and zeroed blocks. */
#include "workload.h"

/* Packets, and batches of particles and vertices: 1 to 32 KB. */
uint64_t run_buffers(void) {
    enum { LIVE = 500, STEPS = 1500000 };
    void **buffers = scratch(LIVE, sizeof *buffers);
    uint64_t random = 17, sum = 0;
    for (int step = 0; step < STEPS; step++) {
        void **slot = &buffers[random_below(&random, LIVE)];
        sum += replace_block(slot, spread_size(&random, KB, 5));
    }
    return sum + drop_blocks(buffers, LIVE);
}

/* A streaming cache. The smaller of two draws makes big textures rarer than small ones. */
uint64_t run_textures(void) {
    enum { RESIDENT = 96, LOADS = 700 };
    void **cache = scratch(RESIDENT, sizeof *cache);
    uint64_t random = 4, sum = 0;
    for (int load = 0; load < LOADS; load++) {
        size_t first = spread_size(&random, 32 * KB, 10);
        size_t second = spread_size(&random, 32 * KB, 10);
        void **slot = &cache[random_below(&random, RESIDENT)];
        sum += replace_block(slot, first < second ? first : second);
    }
    return sum + drop_blocks(cache, RESIDENT);
}

struct buffer {
    char *bytes;
    size_t size, final_size;
    size_t step; /* 0: grows by half */
};

/* Most buffers are strings and arrays; one in 256 is a mesh or a saved game of up to 16 MB. */
static void start_buffer(struct buffer *buffer, uint64_t *random) {
    bool big = random_below(random, 256) == 0;
    buffer->size = 16;
    buffer->bytes = make_block(buffer->size);
    buffer->final_size = big ? spread_size(random, 64 * KB, 8) : spread_size(random, 64, 8);
    buffer->step = random_below(random, 4) ? 0 : 16 + buffer->final_size / 32;
}

static void grow_buffer(struct buffer *buffer) {
    size_t old_size = buffer->size;
    buffer->size += buffer->step ? buffer->step : old_size / 2;
    buffer->bytes = must(realloc(buffer->bytes, buffer->size));
    if (checked_size(buffer->bytes) != old_size ||
        buffer->bytes[old_size - 1] != (char)(~old_size >> 24))
        fail("realloc lost a block's contents");
    touch(buffer->bytes, old_size, buffer->size);
    write_stamp(buffer->bytes, buffer->size);
}

/* Buffers take turns to grow, so that each has live neighbours. */
uint64_t run_growth(void) {
    enum { BUFFERS = 64, STEPS = 350000 };
    struct buffer *buffers = scratch(BUFFERS, sizeof *buffers);
    uint64_t random = 5, sum = 0;
    for (int i = 0; i < BUFFERS; i++) start_buffer(&buffers[i], &random);
    for (int step = 0; step < STEPS; step++) {
        struct buffer *buffer = &buffers[random_below(&random, BUFFERS)];
        grow_buffer(buffer);
        if (buffer->size < buffer->final_size) continue;
        sum += drop_block(buffer->bytes);
        start_buffer(buffer, &random);
    }
    for (int i = 0; i < BUFFERS; i++) sum += drop_block(buffers[i].bytes);
    return sum;
}

/* Checks the very places that the block's last user wrote to, if it is reused. */
static void *make_zeroed(size_t size, size_t used) {
    char *block = must(calloc(1, size));
    if (block[0] | block[used / 2] | block[size - 1]) fail("calloc's block is not zero");
    touch(block, CACHE_LINE, used);
    write_stamp(block, size);
    return block;
}

/* Zeroed structures, and now and then a grid or hash table. Half of those stay mostly empty. */
uint64_t run_zeroed(void) {
    enum { STRUCTURES = 8000, TABLES = 16, ROUNDS = 500, STEPS = 3000 };
    void **structures = scratch(STRUCTURES, sizeof *structures);
    void **tables = scratch(TABLES, sizeof *tables);
    uint64_t random = 6, sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < STEPS; step++) {
            void **slot = &structures[random_below(&random, STRUCTURES)];
            size_t size = game_size(&random);
            sum += drop_block(*slot);
            *slot = make_zeroed(size, size);
        }
        void **slot = &tables[random_below(&random, TABLES)];
        size_t size = spread_size(&random, 16 * KB, 8);
        sum += drop_block(*slot);
        *slot = make_zeroed(size, round % 2 ? size : size / 8);
    }
    return sum + drop_blocks(structures, STRUCTURES) + drop_blocks(tables, TABLES);
}
