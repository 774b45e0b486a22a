/* What the lifetime tests share. They run with tracking off and on. */
#pragma once

#include "../memory/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void __sanitizer_print_stack_trace(void) __attribute__((weak));

/* Tracking and sanitizers make each allocation dearer, and find their faults in smaller cases. */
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

/* The order in which things happened, as words. */
static char story[4096];

static inline void tell(const char *verb, const char *name) {
    size_t length = strlen(story);
    snprintf(story + length, sizeof story - length, "%s%s%s", length ? " " : "", verb, name);
}

#define EXPECT_STORY(expected)                                                                     \
    do {                                                                                           \
        cr_assert_str_eq(story, expected);                                                         \
        *story = '\0';                                                                             \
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
