/* The frame of a test program whose first argument names the function to run. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function)                                                                         \
    { #function, function }

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s does not hold\n", __LINE__, #condition);                  \
            _Exit(99);                                                                             \
        }                                                                                          \
    } while (0)

/* The number after the scenario's name, or 0. */
static size_t argument;

static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv) {
    REQUIRE(argc > 1);
    if (argc > 2) argument = strtoul(argv[2], NULL, 10);
    while (scenarios->name && strcmp(scenarios->name, argv[1]) != 0) scenarios++;
    REQUIRE(scenarios->name);
    scenarios->run();
    puts("finished");
    return 0;
}
