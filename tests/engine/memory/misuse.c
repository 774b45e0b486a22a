/* One mistake for each argument. The tests find the lines by the words in capitals. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/router.h>
#include <sumac/scratch.h>
#include <unistd.h>

static sumac_allocator *allocator;
static char *volatile block;
static sumac_mark mark;

/* Keeps the call before it from being a tail call, and so its line in the stack. */
#define KEEP __asm__ volatile("" ::: "memory")

__attribute__((noinline)) static void make(void) {
    block = sumac_block_alloc(allocator, 100); /* MADE */
}

static void *give_back(void *size) {
    sumac_block_free(allocator, block, (size_t)size); /* FREED */
    KEEP;
    return NULL;
}

static void *release(void *unused) {
    sumac_stack_release(mark); /* RELEASED */
    KEEP;
    return unused;
}

static void *make_and_end(void *unused) {
    make();
    return unused;
}

static void on_another_thread(void *(*work)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)100);
    pthread_join(thread, NULL);
}

static void nothing(void) {
    make();
    block[99] = 1;
    give_back((void *)100);
    sumac_end_frame(0);
}

static void wrong_size(void) {
    make();
    give_back((void *)104);
}

static void wrong_thread(void) {
    make();
    on_another_thread(give_back);
    give_back((void *)100);
}

static void twice(void) {
    make();
    give_back((void *)100);
    give_back((void *)100);
}

static void out_of_order(void) {
    make();
    char *newer = sumac_stack_alloc(10); /* NEWER */
    *newer = 1;
    give_back((void *)100);
    memset(sumac_stack_alloc(200), 2, 200);
    if (*newer != 1) puts("overwritten");
    sumac_stack_release(mark);
}

static void stale_mark(void) {
    make();
    mark = sumac_stack_mark();
    give_back((void *)100);
    release(NULL);
}

static void foreign_mark(void) {
    on_another_thread(release);
}

static void past_the_frame(void) {
    make();
    for (int i = 0; i < 3; i++) sumac_end_frame(0); /* ENDED */
    give_back((void *)100);
}

static void past_sleep(void) {
    make();
    sumac_thread_sleep(); /* SLEPT */
    block[0] = 1;
    give_back((void *)100);
}

static void past_the_thread(void) {
    on_another_thread(make_and_end);
}

static void write_after_release(void) {
    nothing();
    block[0] = 1; /* STALE */
}

/* The next frame's block would have taken its place. */
static void write_in_next_frame(void) {
    sumac_frame_alloc(5000);
    make();
    sumac_end_frame(0);
    memset(sumac_frame_alloc(9000), 0, 9000);
    block[42] = 1;
    for (int i = 0; i < 5; i++) sumac_end_frame(0); /* VERIFIED */
}

/* The first two writes are within the block's three frames. */
static void write_after_three_frames(void) {
    allocator = sumac_frame_allocator_for(3);
    make();
    for (int frame = 1; frame <= 3; frame++) {
        sumac_frame_alloc(16);
        sumac_end_frame(0);
        if (frame == 3) fputs("the last frame has ended\n", stderr);
        block[frame] = 1;
    }
    sumac_end_frame(0); /* CAUGHT */
    KEEP;
}

static void bad_frame_count(void) {
    block = sumac_frame_alloc_for(0, 16); /* COUNTED */
    if (block || sumac_frame_allocator_for(SUMAC_MOST_FRAMES + 1)) puts("accepted");
}

static void write_after_mark(void) {
    make();
    release(NULL);
    block[0] = 1;
}

static void write_past_the_end(void) {
    make();
    block[100] = 1;
}

/* The size leaves no padding in any kind of scratch. */
static void write_into_the_next(void) {
    block = sumac_block_alloc(allocator, 256);
    sumac_block_alloc(allocator, 256);
    block[256] = 1;
}

static void write_past_a_resized_block(void) {
    sumac_buffer buffer = sumac_buffer_alloc(allocator, 512);
    sumac_buffer_resize(allocator, &buffer, 768);
    sumac_buffer_resize(allocator, &buffer, 256);
    sumac_block_alloc(allocator, 256);
    block = buffer.data;
    block[256] = 1;
}

static void leak(void) {
    sumac_buffer buffer = {NULL, 0};
    make();
    sumac_buffer_resize(allocator, &buffer, 201);          /* BUFFER */
    block = sumac_allocator_malloc(allocator, 302);        /* REMEMBERED */
    block = sumac_block_alloc_aligned(allocator, 403, 64); /* ALIGNED */
}

#define NAMED(function)                                                                            \
    { #function, function }

/* Loses 100 blocks of 77 bytes that were listed in scratch memory. */
__attribute__((noinline)) static void lose_and_exit(void) {
    void *volatile *list = sumac_block_alloc(allocator, 100 * sizeof *list);
    for (int i = 0; i < 100; i++) list[i] = malloc(77);
    sumac_block_free(allocator, (void *)list, 100 * sizeof *list);
}

/* A block that live scratch memory points to stays held. */
static void lose_and_end_frame(void) {
    *(void *volatile *)sumac_stack_alloc(sizeof(void *)) = malloc(88);
    lose_and_exit();
    sumac_end_frame(0);
    _exit(0);
}

int main(int argc, char **argv) {
    static const char *const slots[] = {"heap", "temp", "stack", "solver", "debug"};
    static const struct {
        const char *name;
        void (*run)(void);
    } mistakes[] = {
        NAMED(nothing),
        NAMED(wrong_size),
        NAMED(wrong_thread),
        NAMED(twice),
        NAMED(out_of_order),
        NAMED(stale_mark),
        NAMED(foreign_mark),
        NAMED(past_the_frame),
        NAMED(past_sleep),
        NAMED(past_the_thread),
        NAMED(write_after_release),
        NAMED(write_in_next_frame),
        NAMED(write_after_three_frames),
        NAMED(bad_frame_count),
        NAMED(write_after_mark),
        NAMED(write_past_the_end),
        NAMED(write_into_the_next),
        NAMED(write_past_a_resized_block),
        NAMED(leak),
        NAMED(lose_and_exit),
        NAMED(lose_and_end_frame),
    };
    if (argc != 3) return 2;
    allocator = sumac_frame_allocator();
    for (int slot = 0; slot <= SUMAC_SLOT_DEBUG; slot++)
        if (!strcmp(argv[2], slots[slot])) allocator = sumac_router_get(slot);
    mark = sumac_stack_mark();

    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        if (strcmp(argv[1], mistakes[i].name) != 0) continue;
        mistakes[i].run();
        struct sumac_allocator_stats stats;
        sumac_get_allocator_stats(allocator, &stats, sizeof stats);
        printf("in use: %zu\n", stats.in_use);
        return 0;
    }
    return 2;
}
