/* Frame memory that lasts for several frames. The model is a plain list of blocks, each with the
 * number of the frame that it dies with and a byte that fills it. */
#include "support.h"

#include <sched.h>
#include <stdatomic.h>

struct modelled {
    unsigned char *data;
    size_t size;
    unsigned last_frame;
    unsigned char value;
};

static void start_small(void) {
    struct sumac_memory_config config = {.frame_size = KB};
    REQUIRE(sumac_memory_init(&config, sizeof config));
}

static struct modelled make_block(uint64_t *seed, unsigned now, unsigned frames) {
    struct modelled block = {NULL, some_size(seed, 40 * KB), now + frames - 1, below(seed, 256)};
    sumac_allocator *allocator = sumac_frame_allocator_for(frames);
    if (below(seed, 2))
        block.data = sumac_frame_alloc_for(frames, block.size);
    else if (frames == 1 && below(seed, 2))
        block.data = sumac_frame_alloc(block.size);
    else
        block.data = sumac_block_alloc(allocator, block.size);
    REQUIRE(block.data && (uintptr_t)block.data % SUMAC_BLOCK_ALIGNMENT == 0);
    memset(block.data, block.value, block.size);
    return block;
}

static size_t counted(size_t size) {
    return (size + 15) / 16 * 16;
}

Test(frames, blocks_of_every_lifetime_die_when_the_model_says, .init = start_small) {
    enum { FRAMES = 120, MOST_PER_FRAME = 60 };
    static struct modelled live[SUMAC_MOST_FRAMES * MOST_PER_FRAME];
    size_t count = 0, in_use = 0, peak = 0;
    uint64_t seed = 23;
    for (unsigned now = 0; now < FRAMES + SUMAC_MOST_FRAMES; now++) {
        for (size_t left = now < FRAMES ? below(&seed, MOST_PER_FRAME) : 0; left; left--) {
            live[count] = make_block(&seed, now, 1 + below(&seed, SUMAC_MOST_FRAMES));
            in_use += counted(live[count++].size);
            if (!below(&seed, 300)) sumac_thread_quit();
            if (!below(&seed, 300)) sumac_memory_collect(SUMAC_COLLECT_ALL);
        }
        if (in_use > peak) peak = in_use;
        REQUIRE(stats_of(FRAME).in_use == in_use);
        for (size_t i = count; i--;) {
            REQUIRE(is_all(live[i].data, live[i].size, live[i].value));
            if (live[i].last_frame != now) continue;
            in_use -= counted(live[i].size);
            live[i] = live[--count];
        }
        sumac_end_frame(0);
        REQUIRE(stats_of(sumac_frame_allocator_for(3)).in_use == in_use);
    }
    cr_assert(count == 0 && stats_of(FRAME).peak == peak);
}

Test(frames, a_buffer_grows_in_place_only_within_its_frame) {
    sumac_allocator *allocator = sumac_frame_allocator_for(2);
    sumac_buffer buffer = sumac_buffer_alloc(allocator, 16);
    void *first = memset(buffer.data, 7, 16);
    cr_assert(sumac_frame_alloc(16) && sumac_buffer_resize(allocator, &buffer, 64));
    cr_assert(buffer.data == first || scaled(false, true));
    first = buffer.data;
    sumac_end_frame(0);
    cr_assert(sumac_buffer_resize(allocator, &buffer, 128) && buffer.data != first);
    sumac_end_frame(0);
    cr_assert(is_all(buffer.data, 16, 7) && stats_of(allocator).in_use == 128);
}

Test(frames, memory_stays_flat_over_many_frames, .init = start_small) {
    size_t frames = scaled(6000, 400), early = 0, late = 0;
    uint64_t seed = 1;
    for (size_t now = 0; now < frames; now++) {
        for (int i = 0; i < 20; i++)
            REQUIRE(sumac_frame_alloc_for(1 + below(&seed, 4), some_size(&seed, 40 * KB)));
        sumac_end_frame(0);
        size_t reserved = stats_of(FRAME).reserved, *most = now < frames / 4 ? &early : &late;
        if (reserved > *most) *most = reserved;
    }
    cr_assert(late <= 2 * early && late < 2 * MB, "%zu, then %zu", early, late);
}

Test(frames, quitting_gives_back_every_lifetime) {
    cr_assert(sumac_frame_alloc_for(SUMAC_MOST_FRAMES, 100));
    sumac_memory_quit();
    cr_assert(stats_of(FRAME).reserved == 0 && stats_of(FRAME).in_use == 0);
}

/* The main thread ends frames. It waits only so that no helper is more than one frame behind, so
 * the helpers allocate and read while frames end. */
enum { HELPERS = 2, PIPELINED_FRAMES = 150, PER_FRAME = 40 };

static struct {
    struct modelled draws[PIPELINED_FRAMES][PER_FRAME];
    atomic_uint submitted, rendered[HELPERS], started;
} pipeline;

static void wait_until(atomic_uint *counter, unsigned least) {
    while (*counter < least) sched_yield();
}

static void require_intact(const struct modelled *blocks) {
    for (int i = 0; i < PER_FRAME; i++)
        REQUIRE(is_all(blocks[i].data, blocks[i].size, blocks[i].value));
}

static void *render(void *unused) {
    unsigned me = pipeline.started++;
    uint64_t seed = me;
    for (unsigned frame = 0; frame < PIPELINED_FRAMES; frame++) {
        wait_until(&pipeline.submitted, frame + 1);
        struct modelled own[PER_FRAME];
        for (int i = 0; i < PER_FRAME; i++) own[i] = make_block(&seed, frame, 2 + below(&seed, 2));
        require_intact(pipeline.draws[frame]);
        require_intact(own);
        pipeline.rendered[me] = frame + 1;
    }
    return unused;
}

Test(frames, threads_read_and_allocate_one_frame_behind, .init = start_small, .timeout = 120) {
    pthread_t helpers[HELPERS];
    for (int i = 0; i < HELPERS; i++) REQUIRE(!pthread_create(&helpers[i], NULL, render, NULL));
    uint64_t seed = 99;
    for (unsigned frame = 0; frame < PIPELINED_FRAMES; frame++) {
        for (int i = 0; i < PER_FRAME; i++) {
            pipeline.draws[frame][i] = make_block(&seed, frame, 2);
            make_block(&seed, frame, 1);
        }
        for (int i = 0; i < HELPERS; i++) wait_until(&pipeline.rendered[i], frame);
        pipeline.submitted = frame + 1;
        sumac_end_frame(0);
    }
    for (int i = 0; i < HELPERS; i++) pthread_join(helpers[i], NULL);
}
