/* Stack, temp, frame and solver memory. The seeded models give each block a byte of its own, and
 * keep their own count of what is in use. */
#include "support.h"

#include <dlfcn.h>
#include <stdatomic.h>

enum { MOST_HELD = 400 };

struct model {
    struct held {
        sumac_buffer buffer;
        unsigned char value;
    } held[MOST_HELD];
    size_t count;
    size_t in_use;
    size_t peak;
    size_t granule;
    uint64_t seed;
};

static size_t footprint(const struct model *model, size_t size) {
    return (size + model->granule - 1) / model->granule * model->granule;
}

static void remember(struct model *model, struct held *held, sumac_buffer buffer) {
    REQUIRE(buffer.data);
    *held = (struct held){buffer, below(&model->seed, 256)};
    memset(buffer.data, held->value, buffer.capacity);
    model->in_use += footprint(model, buffer.capacity);
    if (model->in_use > model->peak) model->peak = model->in_use;
}

static sumac_buffer forget(struct model *model, const struct held *held) {
    REQUIRE(is_all(held->buffer.data, held->buffer.capacity, held->value));
    model->in_use -= footprint(model, held->buffer.capacity);
    return held->buffer;
}

/* Small first chunks, so that growing, spares and crossing chunks all happen often. */
static void start_small(void) {
    struct sumac_memory_config config = {
        .stack_size = KB, .temp_size = KB, .frame_size = KB, .solver_size = 4 * KB};
    cr_assert(sumac_memory_init(&config, sizeof config));
}

static void follow_stack_model(bool check_stats) {
    struct model model = {.granule = 16, .seed = 1};
    struct {
        sumac_mark mark;
        size_t count;
    } marks[16] = {{sumac_stack_mark(), 0}};
    size_t top = 0;
    for (int step = 0; step < 30000; step++) {
        size_t choice = below(&model.seed, 100);
        if (choice < 55 && model.count < MOST_HELD) {
            size_t size = some_size(&model.seed, 40 * KB);
            remember(&model, &model.held[model.count++],
                     (sumac_buffer){sumac_stack_alloc(size), size});
        } else if (choice < 92 && model.count > marks[top].count) {
            sumac_buffer buffer = forget(&model, &model.held[--model.count]);
            sumac_stack_free(buffer.data, buffer.capacity);
        } else if (choice < 96 && top < 15) {
            marks[++top].mark = sumac_stack_mark();
            marks[top].count = model.count;
        } else if (choice < 99) {
            if (top && below(&model.seed, 4)) top--;
            while (model.count > marks[top].count) forget(&model, &model.held[--model.count]);
            sumac_stack_release(marks[top].mark);
        } else {
            sumac_memory_collect(SUMAC_COLLECT_THREAD);
        }
        if (check_stats)
            REQUIRE(stats_of(STACK).in_use == model.in_use && stats_of(STACK).peak == model.peak);
    }
    sumac_stack_release(marks[0].mark);
}

Test(stack, follows_a_model_through_marks_and_growth, .init = start_small) {
    follow_stack_model(true);
    cr_assert_eq(stats_of(STACK).in_use, 0);
}

Test(stack, marks_work_over_a_replacement, .init = start_small) {
    sumac_allocator *own = STACK;
    struct counter games[] = {counter_over(HEAP), counter_over(own)};
    for (size_t i = 0; i < 2; i++) {
        cr_assert(sumac_router_set(SUMAC_SLOT_STACK, &games[i].base));
        follow_stack_model(false);
        cr_assert(games[i].calls > 10000 && !games[i].live_bytes);
    }
    cr_assert(sumac_router_set(SUMAC_SLOT_STACK, own));
    size_t calls = games[1].calls;
    sumac_stack_free(sumac_stack_alloc(16), 16);
    cr_assert(games[1].calls == calls && stats_of(STACK).in_use == 0);
}

Test(stack, blocks_have_no_header_and_are_reused_at_once) {
    char *first = sumac_stack_alloc(20);
    char *second = sumac_stack_alloc(0);
    cr_assert_eq(second, first + 32);
    sumac_stack_free(second, 0);
    sumac_stack_free(NULL, 0);
    cr_assert_eq(sumac_stack_alloc(5), second);
}

Test(stack, settles_into_one_chunk_after_growing, .init = start_small) {
    for (int round = 0; round < 4; round++) {
        sumac_mark mark = sumac_stack_mark();
        char *first = sumac_stack_alloc(KB);
        char *last = NULL;
        for (int i = 0; i < 999; i++) last = sumac_stack_alloc(KB);
        if (round == 3) cr_assert_eq(last, first + 999 * KB);
        sumac_stack_release(mark);
    }
    cr_assert_leq(stats_of(STACK).reserved, 3 * MB);
}

static void change_something(struct model *model, sumac_allocator *allocator) {
    size_t choice = below(&model->seed, 100);
    size_t size = some_size(&model->seed, 40 * KB);
    if (!model->count || (choice < 46 && model->count < MOST_HELD)) {
        remember(model, &model->held[model->count++], sumac_buffer_alloc(allocator, size));
        return;
    }
    struct held *held =
        &model->held[choice % 2 ? model->count - 1 : below(&model->seed, model->count)];
    sumac_buffer buffer = forget(model, held);
    if (choice < 56) {
        size_t kept = size < buffer.capacity ? size : buffer.capacity;
        REQUIRE(sumac_buffer_resize(allocator, &buffer, size));
        REQUIRE(is_all(buffer.data, kept, held->value));
        remember(model, held, buffer);
    } else {
        sumac_buffer_free(allocator, &buffer);
        *held = model->held[--model->count];
    }
}

static void follow_model(struct model *model, sumac_allocator *allocator, bool alone) {
    for (int step = 0; step < (alone ? 30000 : 5000); step++) {
        change_something(model, allocator);
        if (step % 1000 == 0) sumac_memory_collect(SUMAC_COLLECT_ALL);
        if (alone && step % 7 == 0) REQUIRE(stats_of(allocator).in_use == model->in_use);
    }
    while (model->count) {
        sumac_buffer buffer = forget(model, &model->held[--model->count]);
        sumac_buffer_free(allocator, &buffer);
    }
}

Test(temp, follows_a_model_in_any_order, .init = start_small) {
    struct model model = {.granule = 16, .seed = 2};
    follow_model(&model, TEMP, true);
    cr_assert(stats_of(TEMP).in_use == 0 && stats_of(TEMP).peak >= model.peak);
}

Test(temp, the_top_passes_blocks_freed_out_of_order) {
    void *keeper = sumac_block_alloc(TEMP, 16);
    void *first = sumac_block_alloc(TEMP, 5000);
    void *second = sumac_block_alloc(TEMP, 100);
    sumac_block_free(TEMP, first, 5000);
    sumac_block_free(TEMP, second, 100);
    cr_assert_eq(sumac_block_alloc(TEMP, 1), first);
    sumac_block_free(TEMP, first, 1);
    sumac_block_free(TEMP, keeper, 16);
}

Test(temp, a_chunk_emptied_under_newer_blocks_can_be_collected) {
    void *older = sumac_block_alloc(TEMP, 4 * MB);
    void *newer = sumac_block_alloc(TEMP, 16);
    size_t reserved = stats_of(TEMP).reserved;
    sumac_block_free(TEMP, older, 4 * MB);
    sumac_memory_collect(SUMAC_COLLECT_THREAD);
    cr_assert_eq(stats_of(TEMP).reserved, reserved - 4 * MB);
    sumac_block_free(TEMP, newer, 16);
}

Test(temp, a_few_long_lived_blocks_in_a_queue_do_not_make_it_grow) {
    void *queue[32] = {0};
    void *long_lived[200];
    for (size_t i = 0; i < 40000; i++) {
        sumac_block_free(TEMP, queue[i % 32], KB);
        queue[i % 32] = sumac_block_alloc(TEMP, KB);
        if (i % 200 == 0) long_lived[i / 200] = sumac_block_alloc(TEMP, 16);
    }
    cr_assert_leq(stats_of(TEMP).reserved, 512 * KB);
    for (size_t i = 0; i < 32; i++) sumac_block_free(TEMP, queue[i], KB);
    for (size_t i = 0; i < 200; i++) sumac_block_free(TEMP, long_lived[i], 16);
    cr_assert_eq(stats_of(TEMP).in_use, 0);
}

Test(solver, follows_a_model_in_any_order, .init = start_small) {
    struct model model = {.granule = 256, .seed = 3};
    follow_model(&model, SOLVER, true);
    cr_assert(stats_of(SOLVER).in_use == 0 && stats_of(SOLVER).peak >= model.peak);
}

static void *use_solver_and_temp(void *seeds) {
    struct model model = {.granule = 16, .seed = atomic_fetch_add((atomic_int *)seeds, 1)};
    follow_model(&model, SOLVER, false);
    follow_model(&model, TEMP, false);
    REQUIRE(stats_of(TEMP).in_use == 0);
    return NULL;
}

Test(solver, is_shared_by_threads_that_each_have_their_own_temp, .init = start_small) {
    atomic_int seeds = 4;
    on_threads(4, use_solver_and_temp, &seeds);
    cr_assert(stats_of(SOLVER).in_use == 0 && stats_of(SOLVER).peak > 0);
    cr_assert_eq(stats_of(TEMP).peak, 0);
}

static void *free_solver_block(void *block) {
    sumac_block_free(SOLVER, block, 3 * MB);
    return NULL;
}

Test(solver, a_step_that_outgrew_it_is_contiguous_from_then_on) {
    char *blocks[3][4];
    for (int step = 0; step < 3; step++) {
        for (int i = 0; i < 4; i++) blocks[step][i] = sumac_block_alloc(SOLVER, 3 * MB);
        for (int i = 0; i < 4; i++) on_threads(1, free_solver_block, blocks[step][i]);
    }
    cr_assert_eq(blocks[1][3], blocks[1][0] + 9 * MB);
    cr_assert_arr_eq(blocks[1], blocks[2], sizeof blocks[1]);
    struct sumac_allocator_stats stats = stats_of(SOLVER);
    cr_assert(stats.peak == 12 * MB && stats.largest_free == stats.reserved);
}

Test(solver, reports_its_largest_free_block) {
    void *low = sumac_block_alloc(SOLVER, 2 * MB);
    cr_assert(sumac_block_alloc(SOLVER, MB));
    cr_assert_eq(stats_of(SOLVER).largest_free, MB);
    sumac_block_free(SOLVER, low, 2 * MB);
    cr_assert_eq(stats_of(SOLVER).largest_free, 2 * MB);
}

enum { WORKERS = 4, FRAMES = 12 };

struct workers {
    pthread_barrier_t barrier;
    atomic_size_t next;
    struct model models[WORKERS];
};

static void fill_frame(struct model *model) {
    for (model->count = 0; model->count < MOST_HELD; model->count++) {
        size_t size = some_size(&model->seed, 100 * KB);
        remember(model, &model->held[model->count], (sumac_buffer){sumac_frame_alloc(size), size});
    }
}

static void check_and_end_frame(struct workers *workers) {
    size_t in_use = 0;
    for (struct model *model = workers->models; model < workers->models + WORKERS; model++) {
        in_use += model->in_use;
        while (model->count) forget(model, &model->held[--model->count]);
    }
    REQUIRE(stats_of(FRAME).in_use == in_use);
    sumac_end_frame(0);
    REQUIRE(stats_of(FRAME).in_use == 0 && stats_of(FRAME).peak >= in_use);
}

static void *work_on_frames(void *argument) {
    struct workers *workers = argument;
    size_t me = atomic_fetch_add(&workers->next, 1);
    workers->models[me] = (struct model){.granule = 16, .seed = me};
    for (size_t frame = 0;; frame++) {
        fill_frame(&workers->models[me]);
        if (frame == FRAMES) return NULL;
        REQUIRE(stats_of(FRAME).in_use >= workers->models[me].in_use);
        if (frame % 3 == me) sumac_thread_sleep();
        pthread_barrier_wait(&workers->barrier);
        if (me == frame % WORKERS) check_and_end_frame(workers);
        pthread_barrier_wait(&workers->barrier);
    }
}

Test(frame, one_call_releases_all_threads_blocks_which_outlive_them, .init = start_small) {
    static struct workers workers;
    pthread_barrier_init(&workers.barrier, NULL, WORKERS);
    on_threads(WORKERS, work_on_frames, &workers);
    sumac_memory_collect(SUMAC_COLLECT_ALL);
    check_and_end_frame(&workers);
}

Test(frame, only_the_newest_buffer_grows_in_place) {
    sumac_buffer older = sumac_buffer_alloc(FRAME, 32);
    sumac_buffer newer = sumac_buffer_alloc(FRAME, 32);
    void *place = newer.data;
    bool is_checking = sumac_is_tracking() || dlsym(RTLD_DEFAULT, "__asan_poison_memory_region");
    cr_assert(sumac_buffer_resize(FRAME, &newer, 100));
    cr_assert(newer.data == place || is_checking);
    memset(newer.data, 3, 100);
    cr_assert(sumac_buffer_resize(FRAME, &older, 200));
    memset(older.data, 4, 200);
    cr_assert(is_all(newer.data, 100, 3));
}

Test(frame, is_reused_without_growing) {
    size_t reserved = 0;
    int warm_up = sumac_is_tracking() ? 8 : 0; /* until the frames that are held back come round */
    for (int frame = 0; frame < warm_up + 6; frame++) {
        for (int i = 0; i < 3000; i++) REQUIRE(sumac_frame_alloc(KB));
        sumac_end_frame(0);
        if (frame == warm_up) reserved = stats_of(FRAME).reserved;
    }
    cr_assert(reserved >= 3000 * KB && stats_of(FRAME).reserved == reserved);
    cr_assert_eq(stats_of(FRAME).peak, 3000 * KB);
}

Test(frame, ever_larger_blocks_do_not_accumulate) {
    for (size_t size = 40 * MB; size <= 48 * MB; size += 4 * MB) {
        cr_assert(sumac_frame_alloc(size));
        sumac_end_frame(0);
    }
    cr_assert_eq(stats_of(FRAME).reserved, (sumac_is_tracking() ? 40 + 44 + 48 : 48) * MB);
}
