/* What all of the engine's unit tests share. They run with tracking off and on. */
#pragma once

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/router.h>
#include <sumac/sumac.h>
#include <unistd.h>

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)

/* A passing cr_assert costs too much for a loop. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) cr_assert_fail("%s", #condition);                                        \
    } while (0)

static inline size_t below(uint64_t *seed, size_t bound) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(*seed >> 33) % bound;
}

static inline void on_threads(size_t count, void *(*work)(void *), void *argument) {
    pthread_t threads[8];
    for (size_t i = 0; i < count; i++) REQUIRE(!pthread_create(&threads[i], NULL, work, argument));
    for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

void __sanitizer_print_stack_trace(void) __attribute__((weak));

/* Tracking and sanitizers slow each allocation down, and find errors in smaller cases too. */
static inline size_t scaled(size_t plain, size_t checked) {
    return sumac_is_tracking() || __sanitizer_print_stack_trace ? checked : plain;
}

static inline size_t a_million(void) {
    return scaled(1000000, 10000);
}

/* A stack far too small for any recursion over a long chain, but enough for a sanitizer. */
static inline void on_a_small_stack(void *(*work)(void *)) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KB);
    REQUIRE(!pthread_create(&thread, &attributes, work, NULL));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

/* The events so far, as words in the order in which they happened. */
static char events[4096];

static inline void log_event(const char *verb, const char *name) {
    size_t length = strlen(events);
    snprintf(events + length, sizeof events - length, "%s%s%s", length ? " " : "", verb, name);
}

#define EXPECT_EVENTS(expected)                                                                    \
    do {                                                                                           \
        cr_assert_str_eq(events, expected);                                                        \
        *events = '\0';                                                                            \
    } while (0)

/* Compares what a function prints on `stream`. */
#define EXPECT_PRINTED(call, expected)                                                             \
    do {                                                                                           \
        char printed[1024] = "";                                                                   \
        FILE *stream = fmemopen(printed, sizeof printed, "w");                                     \
        call;                                                                                      \
        fclose(stream);                                                                            \
        cr_assert_str_eq(printed, expected);                                                       \
    } while (0)
