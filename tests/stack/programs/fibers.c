/* Captures on stacks other than the thread's own, and on damaged ones. */
#include "assembly.h"
#include "os/map.h"
#include "scene.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#if !SANITIZED

enum { FIBER_SIZE = 512 * KB, PAINT = 0x41 };

struct fiber {
    ucontext_t context, main_context;
    char *stack;
};

static struct fiber *running;

static void start_on(struct fiber *fiber, char *stack, size_t size, void (*body)(void)) {
    getcontext(&fiber->context);
    fiber->stack = stack;
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber->context.uc_link = &fiber->main_context;
    makecontext(&fiber->context, body, 0);
}

static void *resume(void *fiber) {
    running = fiber;
    swapcontext(&running->main_context, &running->context);
    return NULL;
}

static void yield(void) {
    swapcontext(&running->context, &running->main_context);
}

/* backtrace() may stray beyond a fiber's first frame, so these count frames instead. */
static size_t depth_found;

static NOINLINE void measure_depth(void) {
    depth_found = depth_of(capture());
}

static void measure_and_yield(void) {
    measure_depth();
    size_t before = depth_found;
    yield();
    measure_depth();
    REQUIRE(depth_found == before);
}

static void descend_for_ever(void) {
    call_at_depth(1, measure_depth);
    size_t base = depth_found - 1;
    REQUIRE(base <= 3);
    for (uint32_t random = (uint32_t)(uintptr_t)running;;) {
        int depth = 1 + (int)(next_random(&random) % 300);
        call_at_depth(depth, measure_and_yield);
        call_at_depth(depth, measure_depth);
        REQUIRE(depth_found == base + depth);
    }
}

SCENE(fibers_take_turns_and_change_threads) {
    static struct fiber fibers[4];
    for (size_t i = 0; i < COUNT_OF(fibers); i++) {
        char *stack = memset(map_guarded(FIBER_SIZE), PAINT, FIBER_SIZE);
        start_on(&fibers[i], stack, FIBER_SIZE, descend_for_ever);
    }
    for (uint32_t turn = 0, random = 1; turn < 1000; turn++) {
        struct fiber *fiber = &fibers[next_random(&random) % COUNT_OF(fibers)];
        pthread_t thread;
        if (turn % 50)
            resume(fiber);
        else
            REQUIRE(!pthread_create(&thread, NULL, resume, fiber) && !pthread_join(thread, NULL));
        check_here();
    }
}

static void descend_once(void) {
    call_at_depth(200, measure_depth);
}

SCENE(a_fiber_may_get_part_of_the_addresses_of_one_that_has_gone) {
    struct fiber fiber;
    char *stack = map_guarded(FIBER_SIZE);
    for (size_t size = FIBER_SIZE; size > 2 * os_page_size() + 64 * KB; size -= os_page_size()) {
        start_on(&fiber, stack, size, descend_once);
        resume(&fiber);
        REQUIRE(depth_found > 200 && depth_found < 205);
        REQUIRE(munmap(stack + size - os_page_size(), os_page_size()) == 0);
    }
}

static void measure_in_odd_frame(void) {
    call_from_odd_frame(measure_depth);
    KEEP_FRAME();
}

/* The first capture of all, through a frame that needs every slow path. */
SCENE(a_capture_needs_little_stack) {
    struct fiber fiber;
    start_on(&fiber, memset(map_guarded(FIBER_SIZE), PAINT, FIBER_SIZE), FIBER_SIZE,
             measure_in_odd_frame);
    resume(&fiber);
    size_t unused = 0;
    while (fiber.stack[unused] == PAINT) unused++;
    REQUIRE(depth_found >= 3);
    REQUIRE(FIBER_SIZE - unused <= 3 * KB);
}

static uint32_t random_state = 1;
static uintptr_t return_addresses[256];
static size_t return_address_count;

static void collect_return_addresses(void) {
    for (uint32_t stack = capture(); stack != STACK_EMPTY; stack = stack_top(stack).caller)
        return_addresses[return_address_count++ % COUNT_OF(return_addresses)] =
            address_of(stack_top(stack));
}

static uintptr_t rubbish_near(const void *place) {
    uint32_t random = next_random(&random_state);
    uintptr_t code = return_addresses[random % COUNT_OF(return_addresses)];
    switch (next_random(&random_state) % 16) {
    case 0:
        return (uintptr_t)random * 0x9e3779b9 * random;
    case 1:
        return code + random % 64;
    case 2 ... 6:
        return (uintptr_t)place + random % (16 * KB) / sizeof code * sizeof code;
    default:
        return code;
    }
}

static uintptr_t *top_of_fiber;

/* Overwrites its own frame record and all above, so it cannot return. */
static NOINLINE void smash_and_capture(void) {
    static uintptr_t *word;
    for (word = __builtin_frame_address(0); word < top_of_fiber; word++)
        *(volatile uintptr_t *)word = rubbish_near(word);
    for (volatile int again = 0; again < 2; again++) REQUIRE(capture() != STACK_EMPTY);
    setcontext(&running->main_context);
}

static void descend_and_smash(void) {
    call_at_depth(1 + (int)(next_random(&random_state) % 400), smash_and_capture);
}

SCENE(a_smashed_stack_causes_no_fault) {
    wander(1, 500, collect_return_addresses);
    char *stack = map_guarded(FIBER_SIZE);
    top_of_fiber = (uintptr_t *)(stack + FIBER_SIZE);
    for (int round = 0; round < 3000; round++) {
        struct fiber fiber;
        start_on(&fiber, stack, FIBER_SIZE, descend_and_smash);
        resume(&fiber);
    }
}

static uintptr_t *neighbour;

static void measure_twice_as_the_neighbour_goes(void) {
    for (volatile int round = 0; round < 2; round++) {
        measure_depth();
        REQUIRE(mprotect(neighbour, os_page_size(), PROT_NONE) == 0);
    }
}

static void point_at_the_neighbour(void) {
    call_with_rubbish(measure_twice_as_the_neighbour_goes, (uintptr_t)neighbour);
    KEEP_FRAME();
}

SCENE(a_false_frame_pointer_may_lead_into_memory_that_then_goes) {
    wander(1, 500, collect_return_addresses);
    char *stack = map_guarded(FIBER_SIZE + os_page_size());
    neighbour = (uintptr_t *)(stack + FIBER_SIZE);
    for (size_t i = 0; i < COUNT_OF(return_addresses); i++) neighbour[i] = return_addresses[i];
    struct fiber fiber;
    start_on(&fiber, stack, FIBER_SIZE, point_at_the_neighbour);
    resume(&fiber);
    REQUIRE(depth_found >= 3);
}

#endif
