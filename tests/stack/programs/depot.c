/* The depot: its growth, its readers and its ids. */
#include "stack/depot.h"
#include "scene.h"
#include "stack/hash.h"
#include "stack/modules/modules.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { LEVELS = 16, LEAVES = 1 << LEVELS };

static _Thread_local uint32_t leaf;

/* Each path is a different stack. The comments keep compilers from merging the two calls. */
static NOINLINE void follow(uint32_t path, int levels) {
    if (!levels) {
        leaf = capture();
    } else if (path >> (levels - 1) & 1) {
        __asm__ volatile("# before one");
        follow(path, levels - 1);
        __asm__ volatile("# after one");
    } else {
        __asm__ volatile("# before zero");
        follow(path, levels - 1);
        __asm__ volatile("# after zero");
    }
}

static void *visit_every_leaf(void *found) {
    uint32_t *leaves = found, start = (uint32_t)((uintptr_t)found >> 4);
    for (uint32_t i = 0; i < LEAVES; i++) {
        uint32_t path = (start + i) % LEAVES;
        follow(path, LEVELS);
        leaves[path] = leaf;
        stack_data(leaf)->count++;
        REQUIRE(stack_top(leaf).caller < leaf && leaf < stack_count());
        REQUIRE(stack_top(leaf).module < MAX_MODULES && module_table[stack_top(leaf).module]);
    }
    return NULL;
}

SCENE(threads_that_grow_the_depot_together_agree_on_every_stack) {
    enum { THREADS = 3 };
    static uint32_t leaves[THREADS][LEAVES + 50000];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, visit_every_leaf, leaves[i]) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (uint32_t path = 0; path < LEAVES; path++) {
        REQUIRE(leaves[0][path] == leaves[1][path] && leaves[0][path] == leaves[2][path]);
        REQUIRE(stack_data(leaves[0][path])->count == THREADS);
    }
    /* A thread that loses a race may leave a number unused. */
    uint32_t used = 0;
    for (uint32_t stack = 1; stack < stack_count(); stack++)
        used += depot_find(stack_hash(stack)) == stack;
    REQUIRE(used > 2 * LEAVES && used < 3 * LEAVES + 100 && stack_count() <= THREADS * used);
}

SCENE(the_index_loses_no_stack_as_it_grows) {
    for (uint32_t path = 0; path < LEAVES / 2; path++) follow(path, LEVELS);
    REQUIRE(stack_count() > LEAVES);
    for (uint32_t stack = 1; stack < stack_count(); stack++)
        REQUIRE(depot_find(stack_hash(stack)) == stack);
}

static bool limit_address_space(rlim_t size) {
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    return setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &limit) == 0 &&
           limit.rlim_cur <= size;
}

/* Sanitizers need memory of their own, and an emulator ignores the limit. */
SCENE(without_memory_new_stacks_are_empty_and_old_ones_stay) {
    if (SANITIZED || !limit_address_space(0)) scene_skip();
    uint32_t firsts[4], empty = 0;
    for (volatile int round = 0; round < 4; round++) {
        limit_address_space(round % 2 ? RLIM_INFINITY : 0);
        for (uint32_t path = 0; path < (round < 2 ? 1 : LEAVES); path++) {
            follow(path, LEVELS);
            if (!path) firsts[round] = leaf;
            empty += leaf == STACK_EMPTY;
            REQUIRE(leaf != STACK_EMPTY || round % 2 == 0);
        }
    }
    REQUIRE(firsts[0] == STACK_EMPTY && firsts[1] != STACK_EMPTY && empty > LEAVES / 2);
    REQUIRE(firsts[2] == firsts[1] && firsts[3] == firsts[1]);
}

/* Users keep ids in scripts and suppressions, so these values are for ever. */
SCENE(the_hash_never_changes) {
    uint64_t frame = hash_add(hash_add_bytes(0, "a build id", 10), 0x1234);
    REQUIRE(hash_push(hash_push(0, frame), HASH_OF_GENERATED_CODE) == UINT64_C(0xd3977bba4b552d1b));
}

/* The test that runs this compares two runs. */
SCENE(prints_an_id) {
    printf("%016" PRIx64 "\n", stack_hash(capture_and_check()));
}
