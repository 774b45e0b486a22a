/* Threads that come, go and pass blocks to each other. */
#include "case.h"

#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>

enum { BATCH = 10000, ROUNDS = 30 }; /* 5 MB at a time, and 150 MB in all */
enum { MOST_GROWTH_MB = 50 };

static void *batch[BATCH];
static pthread_barrier_t barrier;

static size_t size_of(int index) {
    return 16 + index % 62 * 16;
}

static void *produce(void *unused) {
    for (int i = 0; i < BATCH; i++) batch[i] = filled(size_of(i), i);
    return unused;
}

static void consume(int index) {
    CHECK(holds(batch[index], size_of(index), index), "block %d was overwritten", index);
    free(batch[index]);
}

static void check_growth(long base) {
    CHECK(resident_mb() - base < MOST_GROWTH_MB, "RSS grew by %ld MB", resident_mb() - base);
}

static void *keep_producing(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        produce(NULL);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

CASE(a_producer_reuses_what_its_consumer_frees) {
    long base = resident_mb();
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t producer = start_thread(keep_producing, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < BATCH; i++) consume(i);
        check_growth(base);
        pthread_barrier_wait(&barrier);
    }
    pthread_join(producer, NULL);
}

CASE(memory_around_a_dead_threads_blocks_is_reused) {
    long base = resident_mb();
    for (int round = 0; round < ROUNDS; round++) {
        run_in_thread(produce, NULL);
        for (int i = 0; i < BATCH; i++)
            if ((i + round) % 97) consume(i);
        check_growth(base);
    }
}

static pthread_key_t key;
static sem_t finished;

static void make_and_free_some(void) {
    void *blocks[200];
    for (int i = 0; i < 200; i++) blocks[i] = filled(32 + i % 20 * 48, i);
    for (int i = 0; i < 200; i++) free(blocks[i]);
}

/* Allocates in the last round of key destructors, after which the allocator's own cannot run. */
static void allocate_in_last_round(void *value) {
    uintptr_t round = (uintptr_t)value;
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(key, (void *)(round + 1));
        return;
    }
    make_and_free_some();
    sem_post(&finished);
}

static void *short_lived_thread(void *also_while_running) {
    if (also_while_running) make_and_free_some();
    pthread_setspecific(key, (void *)1);
    return NULL;
}

static void run_short_lived_threads(void *also_while_running) {
    long base = resident_mb();
    MUST(sem_init(&finished, 0, 0) == 0 && pthread_key_create(&key, allocate_in_last_round) == 0);
    for (int i = 0; i < 1000; i++) {
        pthread_t thread = start_thread(short_lived_thread, also_while_running);
        MUST((i % 2 ? pthread_detach(thread) : pthread_join(thread, NULL)) == 0);
        MUST(sem_wait(&finished) == 0);
        if (i % 50 == 49) check_growth(base);
    }
}

CASE(threads_that_allocate_while_exiting_leave_nothing) {
    run_short_lived_threads(&key);
}

CASE(threads_that_first_allocate_while_exiting_leave_nothing) {
    run_short_lived_threads(NULL);
}

static void take_every_key(void) {
    while (pthread_key_create(&key, NULL) == 0) continue;
}

PREPARED_CASE(threads_allocate_with_no_key_left, take_every_key) {
    long base = resident_mb();
    for (int i = 0; i < 300; i++) run_in_thread(exercise_as_thread, NULL);
    check_growth(base);
}

/* Thread-local variables come out of the stack too. */
CASE(a_thread_with_the_least_stack_allocates) {
    pthread_attr_t attributes;
    pthread_t thread;
    MUST(pthread_attr_init(&attributes) == 0);
    MUST(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    MUST(pthread_create(&thread, &attributes, exercise_as_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static void *allocate_while_cancelled(void *survived) {
    pthread_cancel(pthread_self());
    exercise_heap();
    free(malloc(64 * MB));
    malloc_trim(0);
    *(bool *)survived = true;
    pthread_testcancel();
    return NULL;
}

CASE(heap_calls_are_not_cancellation_points) {
    bool survived = false;
    void *result;
    pthread_join(start_thread(allocate_while_cancelled, &survived), &result);
    MUST(result == PTHREAD_CANCELED && survived);
    exercise_heap();
}

static void *run_after_main_thread(void *main_thread) {
    MUST(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
    for (int i = 0; i < BATCH; i++) consume(i);
    return exercise_as_thread(NULL);
}

CASE(the_process_ends_with_its_last_thread) {
    static pthread_t main_thread;
    main_thread = pthread_self();
    produce(NULL);
    start_thread(run_after_main_thread, &main_thread);
    pthread_exit(NULL);
}

static int return_result(void *result) {
    exercise_heap();
    return *(int *)result;
}

static int exit_with_result(void *result) {
    thrd_exit(return_result(result));
}

CASE(a_c11_thread_gives_its_result_to_thrd_join) {
    int results[] = {0, 1, -1, INT_MIN, INT_MAX};
    for (size_t i = 0; i < 2 * COUNT_OF(results); i++) {
        thrd_t thread;
        int joined = 7;
        thrd_start_t run = i % 2 ? exit_with_result : return_result;
        MUST(thrd_create(&thread, run, &results[i / 2]) == thrd_success);
        MUST(thrd_join(thread, &joined) == thrd_success);
        CHECK(joined == results[i / 2], "the result %d became %d", results[i / 2], joined);
    }
}

CASE(a_c11_thread_that_cannot_be_made_is_a_thrd_error) {
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes) == 0);
    MUST(pthread_attr_setstacksize(&attributes, SIZE_MAX - 64 * MB + 1) == 0);
    MUST(pthread_setattr_default_np(&attributes) == 0);
    int result = thrd_create(&(thrd_t){0}, return_result, &(int){0});
    CHECK(result == thrd_error, "thrd_create returned %d", result);
}

static void *note_signal_stack_and_sleep(void *stack) {
    MUST(syscall(SYS_sigaltstack, NULL, stack) == 0); /* the shim hides Sumac's */
    sem_post(&finished);
    for (;;) pause();
}

static int note_as_c11_thread(void *stack) {
    return note_signal_stack_and_sleep(stack) != NULL;
}

/* If the first thread has brought every thread of the heap's, the second adds only itself. */
CASE(a_c11_thread_is_treated_like_a_posix_thread) {
    stack_t of_c11, of_posix;
    MUST(sem_init(&finished, 0, 0) == 0);
    MUST(thrd_create(&(thrd_t){0}, note_as_c11_thread, &of_c11) == thrd_success);
    MUST(sem_wait(&finished) == 0);
    long before = process_status("Threads:");
    start_thread(note_signal_stack_and_sleep, &of_posix);
    MUST(sem_wait(&finished) == 0);
    long added = process_status("Threads:") - before;
    CHECK(added == 1, "pthread_create added %ld threads after thrd_create", added);
    CHECK(of_c11.ss_size == of_posix.ss_size, "the signal stacks have %zu and %zu bytes",
          of_c11.ss_size, of_posix.ss_size);
}
