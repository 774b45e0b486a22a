/* Frees from other threads that race the owner's exit and a trim, steals from a bin that is in use,
 * holes that are cut in a slab, large blocks that race mapping, purging and prefaulting, and heaps
 * that are destroyed during a trim.
 * Compiled like the heap itself. */
#include "config/options.h"
#include "explorer.h"
#include "heap/fast.h"
#include "heap/heaps.h"
#include "heap/inspect.h"
#include "heap/local/slab.h"

enum { OWNER, SENDER, THIRD };
enum { BLOCKS = 4 };

static size_t block_size = 512;
static uint64_t *blocks[BLOCKS];
static struct heap *heap = &default_heap;

static void allocate(int index) {
    blocks[index] = heap_alloc_fast_from(heap->number, PARTITION_PLAIN, block_size);
    if (!blocks[index]) explorer_fail("an allocation failed");
    system_watch(blocks[index]);
    *blocks[index] = index + 1;
}

static void release(int index) {
    if (!blocks[index]) return;
    if (*blocks[index] != (uint64_t)index + 1) explorer_fail("block %d was changed", index);
    *blocks[index] = 0;
    if (!heap_free_fast(PARTITION_PLAIN, blocks[index]))
        explorer_fail("the heap disowns block %d", index);
    blocks[index] = NULL;
}

static void end(void) {
    system_run_destructors();
    system_end_thread();
}

static void trim(void) {
    heap_trim();
}

static void start(void) {
    options_load("huge_pages=off");
    heap_start(NULL);
    heap_set_shortcut(SHORTCUT_FREE);
}

static void attach(void) {
    heap_free(heap_alloc(MB));
}

/* They are the last in their slab, so whoever takes both back dissolves it. */
static void allocate_two(void) {
    allocate(0);
    allocate(1);
    heap_collect_thread();
}

static void prepare_two_blocks(void) {
    as_thread(OWNER, start);
    as_thread(OWNER, allocate_two);
    as_thread(SENDER, attach);
    as_thread(THIRD, attach);
}

/* A thread past its destructors has no outbox, and sends each block at once. */
static void prepare_late_senders(void) {
    prepare_two_blocks();
    as_thread(SENDER, system_run_destructors);
    as_thread(THIRD, system_run_destructors);
}

static void prepare_late_sender(void) {
    prepare_two_blocks();
    as_thread(SENDER, system_run_destructors);
}

/* A third block stays, so the slab changes hands instead of dissolving. */
static void allocate_third(void) {
    allocate(2);
    heap_collect_thread();
}

static void prepare_survivor(void) {
    prepare_late_sender();
    as_thread(OWNER, allocate_third);
}

static void prepare_abandoned_slabs(void) {
    prepare_late_sender();
    as_thread(OWNER, system_run_destructors);
    as_thread(THIRD, trim);
}

static void free_first(void) {
    release(0);
}

static void free_second(void) {
    release(1);
}

static void free_both(void) {
    release(0);
    release(1);
}

static void free_first_and_flush(void) {
    release(0);
    heap_collect_thread();
}

static void free_first_and_end(void) {
    release(0);
    end();
}

static void free_second_and_end(void) {
    release(1);
    end();
}

static void free_second_and_vanish(void) {
    release(1);
    system_end_thread();
}

static void end_and_return(void) {
    system_run_destructors();
    allocate(3);
    release(3);
    end();
}

static void trim_and_allocate(void) {
    heap_trim();
    allocate(2);
}

static void allocate_and_flush(void) {
    allocate(3);
    heap_collect_thread();
}

static void require_valid(void) {
    const char *fault = heap_validate();
    if (fault) explorer_fail("the validator says: %s", fault);
}

/* Enough for the owner to look for memory in every way that it has, while a remote free arrives. */
static void *ballast[72];
static size_t ballast_count;
static _Atomic bool has_sent; /* stops the owner, so that the check sees what the free led to */

/* The block has neighbours, so its slab outlives it. */
static void allocate_largest(void) {
    while (ballast_count < COUNT_OF(ballast) / 3) ballast[ballast_count++] = heap_alloc(SMALL_MAX);
    blocks[0] = heap_alloc(SMALL_MAX);
    *blocks[0] = 1;
}

static void prepare_growth(void) {
    as_thread(OWNER, start);
    as_thread(OWNER, allocate_largest);
    as_thread(SENDER, attach);
    as_thread(SENDER, system_run_destructors);
    as_thread(THIRD, trim);
}

static void grow(void) {
    while (ballast_count < COUNT_OF(ballast) && !has_sent)
        ballast[ballast_count++] = heap_alloc(SMALL_MAX);
}

static void free_first_and_say_so(void) {
    release(0);
    has_sent = true;
}

static void rest(void) {}

/* The sender keeps such a block in its own bin. */
static void prepare_two_larger_blocks(void) {
    block_size = 2 * KB;
    prepare_two_blocks();
}

static void free_first_and_reuse_it(void) {
    release(0);
    allocate(2);
    release(2);
    heap_collect_thread();
}

static void fill_a_bin(void) {
    for (int index = 0; index < BLOCKS; index++) allocate(index);
    for (int index = 0; index < BLOCKS; index++) release(index);
}

static void prepare_full_cache(size_t size) {
    block_size = size;
    as_thread(OWNER, start);
    as_thread(OWNER, fill_a_bin);
}

static void prepare_full_bin(void) {
    prepare_full_cache(512);
}

static void prepare_full_span_cache(void) {
    prepare_full_cache(64 * KB);
}

/* The bin holds one block, which the owner and a thief both want. */
static void prepare_one_cached_block(void) {
    prepare_full_cache(SMALL_MAX);
}

/* Down past the thief's mark, and up again. */
static void pop_and_push(void) {
    allocate(0);
    allocate(1);
    release(0);
    allocate(0);
    allocate(2);
    release(1);
}

/* Two live blocks with dirty memory beside them, in the owner's arena. */
static void allocate_four_and_free_two(void) {
    for (int index = 0; index < BLOCKS; index++) allocate(index);
    release(2);
    release(3);
}

static void prepare_large_blocks(void) {
    block_size = MB;
    as_thread(OWNER, start);
    as_thread(OWNER, allocate_four_and_free_two);
    as_thread(SENDER, attach);
}

static void replace_second(void) {
    allocate(2);
    release(1);
}

static void borrow_and_free_first(void) {
    allocate(3);
    release(0);
}

static void work_in_background(void) {
    for (int step = 0; step < 3 && !heap_background_step().wait_ms; step++) continue;
}

static void prepare_old_memory(void) {
    background_state = BACKGROUND_AWAKE;
    prepare_large_blocks();
    as_thread(THIRD, work_in_background);
    system_let_seconds_pass(3);
}

static void grow_until_prefaulting_is_wanted(void) {
    while (!arenas->wants_prefault && ballast_count < COUNT_OF(ballast))
        ballast[ballast_count++] = heap_alloc(MB);
    if (!arenas->wants_prefault) explorer_fail("the arena asks for no prefaulting");
}

static void prepare_prefaulting(void) {
    block_size = MB;
    background_state = BACKGROUND_AWAKE;
    as_thread(OWNER, start);
    as_thread(OWNER, grow_until_prefaulting_is_wanted);
}

static void allocate_first_two(void) {
    allocate(0);
    allocate(1);
}

/* Blocks 0 and 1 are at the two ends of a slab whose other blocks are free. */
static void leave_two_survivors(void) {
    while (ballast_count < 16) ballast[ballast_count++] = heap_alloc(block_size);
    while (!blocks[1]) {
        void *block = heap_alloc(block_size);
        const struct span *slab = address_map_span(block);
        int index = !blocks[0] ? 0 : slab_index(slab, block) + 1 == slab->capacity ? 1 : -1;
        if (index == 0 && slab_index(slab, block) != 0) index = -1;
        if (index < 0) {
            ballast[ballast_count++] = block;
            continue;
        }
        system_watch(blocks[index] = block);
        *blocks[index] = index + 1;
    }
    while (ballast_count) heap_free(ballast[--ballast_count]);
    heap_collect_thread();
}

static void prepare_holes(void) {
    block_size = 3 * KB;
    as_thread(OWNER, start);
    as_thread(OWNER, leave_two_survivors);
    as_thread(SENDER, attach);
    as_thread(SENDER, system_run_destructors);
}

/* A block of another class, whose slab fits a hole, is freed together with a survivor. */
static void reuse_a_hole(void) {
    block_size = 256;
    allocate(2);
    release(0);
    release(2);
    heap_collect_thread();
}

/* Both threads have the first arena for their home, and its page is full. */
static void fill_the_page(void) {
    ballast[ballast_count++] = heap_alloc(8 * MB - 64 * KB);
}

static void share_the_first_arena(void) {
    thread_heap_get(PARTITION_PLAIN)->arena = arenas;
}

static void prepare_full_page(void) {
    block_size = MB;
    as_thread(OWNER, start);
    as_thread(OWNER, fill_the_page);
    as_thread(SENDER, share_the_first_arena);
}

static void allocate_first(void) {
    allocate(0);
}

static void allocate_and_free_second(void) {
    allocate(1);
    release(1);
}

/* The next block of the kind has its sample judged, and becomes a sample itself. */
static void prepare_sparse_blocks(void) {
    system_leave_samples_unwritten();
    block_size = MB;
    as_thread(OWNER, start);
    as_thread(OWNER, allocate_first);
    as_thread(SENDER, attach);
}

static void allocate_second(void) {
    allocate(1);
}

static void create(void) {
    heap = heap_create("level");
}

/* The sender's outbox has a block of the owner's slab, and the owner's bin has others. */
static void prepare_created_heap(size_t size) {
    block_size = size;
    as_thread(OWNER, start);
    as_thread(OWNER, create);
    as_thread(OWNER, allocate_four_and_free_two);
    as_thread(SENDER, attach);
    as_thread(SENDER, free_first);
}

static void prepare_heap_of_small_blocks(void) {
    prepare_created_heap(512);
}

static void prepare_heap_of_large_blocks(void) {
    prepare_created_heap(MB);
}

/* The next heap has the same lodgers, unless the trim has held up the first one's end. */
static void destroy_and_create(void) {
    blocks[1] = NULL;
    heap_destroy(heap);
    create();
    allocate(1);
}

static void use_the_default_heap(void) {
    uint64_t *block = heap_alloc(block_size);
    system_watch(block);
    *block = 4;
    blocks[3] = block;
}

static void allocate_third_and_free_it(void) {
    allocate(2);
    release(2);
}

static void free_all_and_require_nothing_left(void) {
    for (int index = 0; index < BLOCKS; index++) release(index);
    for (size_t i = 0; i < ballast_count; i++) heap_free(ballast[i]);
    heap_finish_destroying();
    heap_trim();
    struct heap_stats stats;
    heap_get_stats(&stats);
    if (stats.mapped) explorer_fail("%zu bytes were lost", stats.in_spans);
    require_valid();
}

static void check(void) {
    as_thread(THIRD, require_valid);
    as_thread(OWNER, end);
    as_thread(SENDER, end);
    as_thread(THIRD, free_all_and_require_nothing_left);
}

const struct scenario scenarios[] = {
    {"free-exit-trim",
     prepare_two_blocks,
     {free_second_and_end, free_first_and_flush, trim},
     check,
     2},
    {"both-exit-trim",
     prepare_two_blocks,
     {free_second_and_end, free_first_and_end, trim},
     check,
     2},
    {"unnoticed-exit", prepare_late_sender, {free_second_and_vanish, free_first, trim}, check, 0},
    {"late-frees", prepare_late_sender, {end, free_both, trim}, check, 0},
    {"survivor", prepare_survivor, {end, free_both, trim}, check, 0},
    {"call-after-exit", prepare_late_sender, {end_and_return, free_first, trim}, check, 2},
    {"two-senders", prepare_late_senders, {trim_and_allocate, free_first, free_second}, check, 0},
    {"refill", prepare_growth, {grow, free_first_and_say_so, rest}, check, 0},
    {"adoption", prepare_abandoned_slabs, {trim, free_first, allocate_and_flush}, check, 3},
    {"kept-in-a-bin",
     prepare_two_larger_blocks,
     {free_second_and_end, free_first_and_reuse_it, trim},
     check,
     1},
    {"steal", prepare_full_bin, {pop_and_push, rest, trim}, check, 3},
    {"steal-the-top", prepare_one_cached_block, {pop_and_push, rest, trim}, check, 1},
    {"holes", prepare_holes, {reuse_a_hole, free_second, trim}, check, 1},
    {"extending", prepare_full_page, {allocate_first, allocate_and_free_second, trim}, check, 1},
    {"sparse", prepare_sparse_blocks, {allocate_second, free_first, trim}, check, 2},
    {"two-thieves", prepare_full_bin, {pop_and_push, trim, trim}, check, 1},
    {"span-cache", prepare_full_span_cache, {pop_and_push, rest, trim}, check, 2},
    {"arenas", prepare_large_blocks, {replace_second, borrow_and_free_first, trim}, check, 1},
    {"purging",
     prepare_old_memory,
     {replace_second, borrow_and_free_first, work_in_background},
     check,
     1},
    {"prefaulting", prepare_prefaulting, {allocate_first_two, trim, work_in_background}, check, 1},
    {"destroying",
     prepare_heap_of_small_blocks,
     {destroy_and_create, use_the_default_heap, trim},
     check,
     1},
    {"destroying-large",
     prepare_heap_of_large_blocks,
     {use_the_default_heap, destroy_and_create, trim},
     check,
     1},
    {"lodgers",
     prepare_heap_of_large_blocks,
     {allocate_third_and_free_it, free_second, trim},
     check,
     1},
};
const size_t scenario_count = COUNT_OF(scenarios);
