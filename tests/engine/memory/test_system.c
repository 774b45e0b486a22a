/* The router, and starting, collecting and quitting the memory system and its threads. */
#include "support.h"

#include <criterion/redirect.h>
#include <stdatomic.h>
#include <sumac/ref.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t heap_in_use(void) {
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    return stats.in_use;
}

static void *read_router(void *slots) {
    for (int slot = 0; slot <= SUMAC_SLOT_DEBUG; slot++)
        ((sumac_allocator **)slots)[slot] = sumac_router_get(slot);
    return NULL;
}

Test(router, each_slot_is_replaced_for_one_thread_and_restored) {
    struct counter game = counter_over(HEAP);
    sumac_allocator *defaults[5], *others[5];
    read_router(defaults);
    for (int slot = 0; slot <= SUMAC_SLOT_DEBUG; slot++) {
        cr_assert(sumac_router_set(slot, &game.base));
        cr_assert_eq(sumac_router_get(slot), &game.base);
        on_threads(1, read_router, others);
        cr_assert_arr_eq(others, defaults, sizeof defaults);
        cr_assert(sumac_router_set(slot, NULL));
        cr_assert_eq(sumac_router_get(slot), defaults[slot]);
    }
}

Test(router, refuses_what_cannot_work, .init = cr_redirect_stderr) {
    struct counter game = counter_over(HEAP);
    struct sumac_allocator_ops ops = {.alloc = counter_alloc, .free = counter_free};
    sumac_allocator unsized = {&ops};
    cr_assert_not(sumac_router_set(SUMAC_SLOT_HEAP, &unsized));
    cr_assert_not(sumac_router_set(5, &game.base));
    cr_assert_null(sumac_router_get(5));
    cr_assert(sumac_stack_alloc(1));
    cr_assert_not(sumac_router_set(SUMAC_SLOT_STACK, &game.base));
    cr_assert_stderr_eq_str(
        "sumac: sumac_router_set: the allocator's ops need struct_size, alloc and free\n"
        "sumac: sumac_router_set: no such slot; use a SUMAC_SLOT_ name\n"
        "sumac: sumac_router_set: the stack is not empty; free its blocks before replacing it\n");
}

Test(system, init_sets_every_threads_defaults_until_quit) {
    sumac_allocator *own = HEAP, *others[5];
    struct counter game = counter_over(own);
    struct sumac_memory_config config = {
        .heap = &game.base, .stack_size = MB, .frame_size = 2 * MB};
    cr_assert(sumac_memory_init(&config, sizeof config));
    on_threads(1, read_router, others);
    cr_assert_eq(others[SUMAC_SLOT_HEAP], &game.base);
    cr_assert(stats_of(STACK).reserved == MB && stats_of(STACK).largest_free == MB);
    cr_assert(stats_of(TEMP).reserved == 256 * KB && stats_of(FRAME).reserved == 2 * MB);
    cr_assert_eq(stats_of(SOLVER).reserved, 4 * MB);

    cr_assert(sumac_stack_alloc(1) && sumac_frame_alloc(1));
    sumac_memory_quit();
    cr_assert_eq(HEAP, own);
    cr_assert(!stats_of(STACK).reserved && !stats_of(TEMP).reserved);
    cr_assert(!stats_of(FRAME).reserved && !stats_of(SOLVER).reserved);
    cr_assert(sumac_memory_init(NULL, 0));
    cr_assert_eq(stats_of(STACK).reserved, 256 * KB);
}

Test(system, a_bad_configuration_changes_nothing, .init = cr_redirect_stderr) {
    struct counter game = counter_over(HEAP);
    struct {
        struct sumac_memory_config config;
        size_t later;
    } newer = {{.heap = &game.base}, 1};
    cr_assert_not(sumac_memory_init(&newer.config, sizeof newer));
    cr_assert_not(sumac_memory_init(&newer.config, sizeof(void *)));
    newer.later = 0;
    newer.config.solver_size = SIZE_MAX;
    cr_assert_not(sumac_memory_init(&newer.config, sizeof newer));
    cr_assert(HEAP == game.inner && !stats_of(FRAME).reserved);
    newer.config.solver_size = 0;
    cr_assert(sumac_memory_init(&newer.config, sizeof newer));
    cr_assert_stderr_eq_str(
        "sumac: sumac_memory_init: the configuration needs a later libsumac-engine\n"
        "sumac: sumac_memory_init: the size is too small; pass sizeof *config\n"
        "sumac: sumac_memory_init: out of memory; configure smaller sizes\n");
}

Test(system, a_sleeping_thread_keeps_its_router_and_gives_back_its_scratch) {
    struct counter game = counter_over(HEAP);
    cr_assert(sumac_router_set(SUMAC_SLOT_DEBUG, &game.base) && sumac_thread_init());
    cr_assert(stats_of(STACK).reserved && stats_of(TEMP).reserved);
    sumac_thread_sleep();
    cr_assert(!stats_of(STACK).reserved && !stats_of(TEMP).reserved);
    cr_assert_eq(DEBUG, &game.base);
    cr_assert(sumac_stack_alloc(1), "waking needs no call");
    sumac_thread_quit();
    cr_assert(DEBUG != &game.base && !stats_of(STACK).reserved);
}

Test(system, collecting_takes_the_threads_part_or_the_shared_one) {
    cr_assert(sumac_memory_init(NULL, 0));
    sumac_memory_collect(SUMAC_COLLECT_THREAD);
    cr_assert(!stats_of(STACK).reserved && !stats_of(TEMP).reserved);
    cr_assert(stats_of(FRAME).reserved && stats_of(SOLVER).reserved);

    cr_assert(sumac_thread_init());
    memset(sumac_block_alloc(SOLVER, 1), 0, 1);
    sumac_memory_collect(SUMAC_COLLECT_SHARED);
    cr_assert(stats_of(STACK).reserved && !stats_of(FRAME).reserved);
    cr_assert(stats_of(SOLVER).reserved, "a live block keeps its chunk");
}

static size_t free_resident(void) {
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    return stats.free_resident;
}

static void dirty_the_heap(void) {
    void *blocks[64];
    for (int i = 0; i < 64; i++) blocks[i] = memset(sumac_malloc(400 * KB), 1, 400 * KB);
    for (int i = 0; i < 64; i++) sumac_free(blocks[i]);
    cr_assert_gt(free_resident(), 8 * MB);
}

Test(system, collecting_shared_memory_gives_it_to_the_kernel) {
    dirty_the_heap();
    sumac_memory_collect(SUMAC_COLLECT_ALL);
    cr_assert_lt(free_resident(), MB);
}

Test(system, the_end_of_the_frame_lets_the_heap_purge, .timeout = 60) {
    sumac_end_frame(0);
    dirty_the_heap();
    while (free_resident() > 8 * MB) {
        usleep(10000);
        sumac_end_frame(1000000);
    }
}

static size_t frame_bytes_at_death;

static void end_the_frame_again(sumac_ref *ref) {
    (void)ref;
    sumac_end_frame(0);
    frame_bytes_at_death = stats_of(FRAME).in_use;
}

Test(system, frame_memory_outlasts_destructors_even_if_they_end_the_frame) {
    sumac_ref object;
    sumac_ref_init(&object, end_the_frame_again);
    sumac_autorelease(&object);
    cr_assert(sumac_frame_alloc(32));
    sumac_end_frame(0);
    cr_assert(frame_bytes_at_death == 32 && stats_of(FRAME).in_use == 0);
}

static pthread_key_t game_key;

static void game_destructor(void *block) {
    REQUIRE(stats_of(TEMP).in_use == 64);
    sumac_block_free(TEMP, block, 64);
}

static void *use_everything_and_end(void *unused) {
    REQUIRE(sumac_stack_alloc(MB) && sumac_frame_alloc(16));
    pthread_setspecific(game_key, sumac_block_alloc(TEMP, 64));
    return unused;
}

Test(system, a_thread_needs_no_set_up_and_is_cleaned_up_after_its_destructors) {
    cr_assert(sumac_memory_init(NULL, 0));
    pthread_key_create(&game_key, game_destructor);
    size_t before = heap_in_use();
    for (int i = 0; i < 40; i++) {
        on_threads(1, use_everything_and_end, NULL);
        sumac_end_frame(0);
    }
    sumac_trim();
    cr_assert_lt(heap_in_use(), before + MB);
}

static void *keep_the_locks_busy(void *stop) {
    while (!atomic_load((atomic_bool *)stop)) {
        sumac_block_free(SOLVER, sumac_block_alloc(SOLVER, KB), KB);
        stats_of(FRAME);
    }
    return NULL;
}

Test(system, a_forked_child_can_use_shared_memory, .timeout = 60) {
    atomic_bool stop = false;
    pthread_t thread;
    cr_assert(sumac_memory_init(NULL, 0));
    pthread_create(&thread, NULL, keep_the_locks_busy, &stop);
    for (int i = 0; i < 30; i++) {
        int status;
        pid_t child = fork();
        if (!child) _exit(!sumac_block_alloc(SOLVER, KB) || !sumac_frame_alloc(64 * KB));
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    stop = true;
    pthread_join(thread, NULL);
}
