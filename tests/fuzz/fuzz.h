/* What a fuzz target needs. A target is one file that defines LLVMFuzzerTestOneInput; tools/fuzz
 * links it with libFuzzer, and an ordinary build with replay.c. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ_REQUIRE(condition)                                                                    \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The part of the input that has not been used yet. */
struct fuzz_input {
    const uint8_t *data;
    size_t size;
};

/* A little-endian number of up to eight bytes. Past its end the input reads as zero. */
static inline uint64_t fuzz_take(struct fuzz_input *input, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && input->size; i++, input->size--)
        value |= (uint64_t)*input->data++ << 8 * i;
    return value;
}

/* The input as a string with no room to spare, so that reading past it is caught. Free it. */
static inline char *fuzz_string(const uint8_t *data, size_t size) {
    char *string = strndup((const char *)data, size);
    FUZZ_REQUIRE(string);
    return string;
}

/* The path of a file in memory that holds the input, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);
