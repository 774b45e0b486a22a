/* Ordinary calls, through frames of every shape. */
#include "assembly.h"
#include "scene.h"

#include <alloca.h>
#include <setjmp.h>
#include <stdlib.h>

enum { DEEPEST = 40 };

static _Thread_local struct journey {
    uint32_t random;
    int calls_left, depth;
    void (*action)(void);
} journey;

static void go_on(void);

#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* The twins put their callees at the same place, so only a return address tells them apart. */
static NOINLINE void twin_a(void) {
    go_on();
    USE(1);
}

static NOINLINE void twin_b(void) {
    go_on();
    USE(2);
}

static NOINLINE void variable(void) {
    char *bytes = alloca(16 + 16 * (next_random(&journey.random) % 4));
    USE(bytes);
    go_on();
    USE(bytes);
}

static NOINLINE void aligned(void) {
    _Alignas(64) char bytes[64];
    USE(bytes);
    go_on();
    USE(bytes);
}

static NOINLINE void variable_and_aligned(void) {
    _Alignas(64) char bytes[64];
    char *more = alloca(16 + next_random(&journey.random) % 64);
    USE(bytes);
    USE(more);
    go_on();
    USE(bytes);
}

/* It leaves what it finds there alone, which includes old return addresses. */
static NOINLINE void larger_than_an_os_page(void) {
    char bytes[5000];
    USE(bytes);
    go_on();
    USE(bytes);
}

static int compare_by_going_on(const void *a, const void *b) {
    go_on();
    return *(const int *)a - *(const int *)b;
}

static NOINLINE void through_libc(void) {
    int pair[] = {2, 1};
    qsort(pair, COUNT_OF(pair), sizeof *pair, compare_by_going_on);
    KEEP_FRAME();
}

static NOINLINE void odd_at_times(void) {
    if (next_random(&journey.random) % 8 == 0) call_from_odd_frame(go_on);
    KEEP_FRAME();
}

static NOINLINE void go_on(void) {
    static void (*const shapes[])(void) = {
        twin_a,
        twin_b,
        twin_a,
        twin_b,
        variable,
        variable,
        aligned,
        variable_and_aligned,
        larger_than_an_os_page,
        through_libc,
        odd_at_times,
    };
    journey.depth++;
    while (journey.calls_left > 0) {
        uint32_t choice = next_random(&journey.random) % 16;
        if (choice < 4)
            journey.action();
        else if (choice < 10 && journey.depth < DEEPEST) {
            journey.calls_left--;
            shapes[next_random(&journey.random) % COUNT_OF(shapes)]();
        } else if (journey.depth > 1)
            break;
    }
    journey.depth--;
}

void wander(uint32_t seed, int calls, void (*action)(void)) {
    struct journey outer = journey;
    journey = (struct journey){seed, calls, 0, action};
    go_on();
    journey = outer;
}

NOINLINE void call_at_depth(int depth, void (*action)(void)) {
    if (depth > 1)
        call_at_depth(depth - 1, action);
    else
        action();
    KEEP_FRAME();
}

SCENE(frames_of_every_shape_agree_with_backtrace) {
    for (uint32_t seed = 1; seed <= 4; seed++) wander(seed, 3000, check_here);
    REQUIRE(stack_count() > 5000);
}

static uint32_t last;

static void remember(void) {
    last = capture_and_check();
}

/* Callers that differ in the size of their frames, yet end up with the same stack pointer. */
static NOINLINE void pad_and_call(size_t size, void (*inner)(size_t), size_t inner_size) {
    char *bytes = alloca(size);
    USE(bytes);
    inner(inner_size);
    USE(bytes);
}

static NOINLINE void pad_and_check(size_t size) {
    char *bytes = alloca(size);
    USE(bytes);
    call_at_depth(2, check_here);
    USE(bytes);
}

static NOINLINE void pad_by_a_frame(size_t size) {
    pad_and_check(size);
    KEEP_FRAME();
}

SCENE(an_old_return_address_in_unused_space_does_not_mislead) {
    for (size_t less = 0; less < 256; less += 16) {
        for (int round = 0; round < 2; round++) {
            pad_and_call(512, pad_by_a_frame, 512);
            pad_and_call(256, pad_and_check, 768 + less);
        }
    }
}

SCENE(a_stack_is_whole_up_to_the_limit_and_cut_beyond_it) {
    call_at_depth(1, remember);
    int room = STACK_MAX_FRAMES - (int)depth_of(last) + 1;
    const int depths[] = {room - 1, room, room + 1, room, room + 2, 3, room + 1, 5000, room};
    for (size_t i = 0; i < 2 * COUNT_OF(depths); i++) {
        int depth = depths[i / 2];
        call_at_depth(depth, remember);
        size_t whole = STACK_MAX_FRAMES - room + depth;
        REQUIRE(depth_of(last) == (depth > room ? STACK_CUT_FRAMES : whole));
    }
}

SCENE(the_same_calls_add_nothing_to_the_depot) {
    uint32_t counts[3];
    for (volatile int round = 0; round < 3; round++) {
        wander(7, 2000, check_here);
        counts[round] = stack_count();
    }
    REQUIRE(counts[0] > 1000 && counts[1] == counts[0] && counts[2] == counts[0]);
}

static jmp_buf way_out;

static void check_and_jump(void) {
    check_here();
    longjmp(way_out, 1);
}

SCENE(longjmp_leaves_no_stale_frames) {
    for (volatile int depth = 1; depth < 20; depth++) {
        if (!setjmp(way_out)) call_at_depth(depth, check_and_jump);
        call_at_depth(20 - depth, check_here);
    }
}

static NOINLINE _Noreturn void check_and_exit(void) {
    check_here();
    exit(0);
}

SCENE(a_call_may_be_the_last_instruction_of_its_function) {
    check_and_exit();
}
