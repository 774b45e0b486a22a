/* Allocation from deep call stacks, for measuring trackers.
 *
 * Calls form a tree, as a game's update does. The last levels branch and pick each callee at
 * random, so there are thousands of different stacks, and each shares most of the one before. */
#include "workload.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { DEPTH = 20, BRANCHING_LEVELS = 6, LEAVES = 1 << BRANCHING_LEVELS, SYSTEMS = 4 };
enum { MILLION = 1000000 };

struct walk {
    _Alignas(2 * CACHE_LINE) void **slots;
    size_t slot_count, made, wanted;
    size_t (*size)(uint64_t *random);
    uint64_t random, sum;
};

typedef void system_fn(struct walk *walk, unsigned levels_left);
static system_fn *const systems[SYSTEMS];

static inline __attribute__((always_inline)) void descend(struct walk *walk, unsigned levels_left) {
    if (levels_left == 0) {
        void **slot = &walk->slots[walk->made++ % walk->slot_count];
        walk->sum += replace_block(slot, walk->size(&walk->random));
    } else if (levels_left > BRANCHING_LEVELS) {
        systems[levels_left % SYSTEMS](walk, levels_left - 1);
    } else {
        /* Volatile, because unrolling would double the call sites and multiply the stacks. */
        for (volatile int child = 0; child < 2; child++)
            systems[random_below(&walk->random, SYSTEMS)](walk, levels_left - 1);
    }
}

/* The locals give each its own frame size, and their use after the call rules out a tail call. */
#define SYSTEM(name, local_bytes)                                                                  \
    static void name(struct walk *walk, unsigned levels_left) {                                    \
        volatile char locals[local_bytes];                                                         \
        locals[0] = 0;                                                                             \
        descend(walk, levels_left);                                                                \
        walk->sum += locals[0];                                                                    \
    }
SYSTEM(physics, 16)
SYSTEM(scripts, 64)
SYSTEM(animation, 112)
SYSTEM(interface, 240)
static system_fn *const systems[SYSTEMS] = {physics, scripts, animation, interface};

static void *walk_tree(void *argument) {
    struct walk *walk = argument;
    while (walk->made < walk->wanted) systems[0](walk, DEPTH - 1);
    return NULL;
}

static struct walk plan_walk(size_t live, size_t wanted, size_t (*size)(uint64_t *random)) {
    return (struct walk){.slots = scratch(live, sizeof(void *)),
                         .slot_count = live,
                         .wanted = wanted,
                         .size = size,
                         .random = 14};
}

/* The same work, shared among the threads. */
uint64_t run_deep(void) {
    enum { MOST_THREADS = 8, LIVE = 5000 };
    unsigned count = count_argument(MOST_THREADS);
    struct walk walks[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    uint64_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        walks[i] = plan_walk(LIVE, MILLION / count, game_size);
        walks[i].random += i;
        threads[i] = start_thread(walk_tree, &walks[i]);
    }
    for (unsigned i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += walks[i].sum + drop_blocks(walks[i].slots, LIVE);
    }
    return sum;
}

typedef uint64_t operator_fn(uint64_t path, unsigned depth);
static operator_fn *const operators[4];
static double longest_call;

static uint64_t evaluate(uint64_t path, unsigned depth) {
    if (depth) return operators[path % 4](path / 4, depth - 1) + 1;
    double start = now();
    void *block = make_block(24);
    double time = now() - start;
    if (time > longest_call) longest_call = time;
    return drop_block(block);
}

#define OPERATOR(number)                                                                           \
    static uint64_t operator##number(uint64_t path, unsigned depth) {                              \
        volatile uint64_t result = evaluate(path, depth);                                          \
        return result + (number);                                                                  \
    }
OPERATOR(1)
OPERATOR(2)
OPERATOR(3)
OPERATOR(4)
static operator_fn *const operators[] = {operator1, operator2, operator3, operator4};

/* A recursive interpreter: each of a million blocks has a stack that was never seen before. */
uint64_t run_new_stacks(void) {
    uint64_t random = 14, sum = 0;
    for (int i = 0; i < MILLION; i++)
        sum += evaluate(
            (uint64_t)random_below(&random, 1 << 30) << 30 | random_below(&random, 1 << 30), 30);
    report("worst_us", longest_call * 1e6);
    return sum;
}

static size_t least_size;

/* Sizes 16 apart, as the small size classes are. */
static size_t stepped_size(uint64_t *random) {
    return least_size + 16 * random_below(random, 4);
}

/* Every stack is seen before the measurement starts, so a store of stacks is no part of it. */
uint64_t run_block_overhead(void) {
    least_size = sizeof(struct stamp) + count_argument(KB);
    struct walk warm_up = plan_walk(1, MILLION / 8, stepped_size);
    struct walk walk = plan_walk(MILLION, MILLION, stepped_size);
    size_t before = 0;
    /* Both walks start from one call, or their stacks would differ. */
    for (struct walk *volatile next = &warm_up; next; next = next == &walk ? NULL : &walk) {
        before = resident_bytes();
        walk_tree(next);
    }
    double growth = (double)resident_bytes() - (double)before;
    uint64_t requested = drop_blocks(walk.slots, MILLION);
    report("extra_bytes", (growth - (double)requested) / MILLION);
    return requested + drop_blocks(warm_up.slots, 1);
}

/* Holds a million blocks and says its pid. Until its input ends it keeps allocating, and notes the
 * longest that it was kept from doing so. */
uint64_t run_hold(void) {
    _Static_assert(MILLION % LEAVES == 0, "the walk must end on the millionth block");
    struct walk walk = plan_walk(MILLION, MILLION, game_size);
    walk_tree(&walk);
    printf("%d\n", getpid());
    fflush(stdout);
    double longest = 0, last = now();
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 1) == 0) {
        drop_block(make_block(64));
        double time = now();
        if (time - last > longest) longest = time - last;
        last = time;
    }
    report("pause_ms", longest * 1e3);
    return drop_blocks(walk.slots, MILLION);
}
