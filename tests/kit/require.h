/* An assertion that works on any thread, with or without Criterion, and does not allocate. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition, ...)                                                                    \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__),  \
                    fputc('\n', stderr), abort()))

#define MUST(condition) REQUIRE(condition, "%s", #condition)
