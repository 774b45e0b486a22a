/* What the programs of every release share. Each passes by exiting with 0 and printing nothing. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                                           \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), _Exit(1)))

/* Whether the test has turned tracking on. It does not ask the library, which is under test. */
#define TRACKING (getenv("EXPECT_TRACKING") != NULL)

/* Declares a struct for the library to fill, with a guard after it. A library in which the struct
 * has grown must not write more than the size that the program passes. */
#define GUARDED(type, name)                                                                        \
    struct {                                                                                       \
        type value;                                                                                \
        uint64_t guard;                                                                            \
    } name = {.guard = GUARD}
#define GUARD 0x0123456789abcdef

static inline int is_aligned(const void *block, size_t alignment) {
    return block && (uintptr_t)block % alignment == 0;
}

/* Whether the first 64 KB of the file hold the text. Closes the file. */
static inline int file_has(FILE *file, const char *text) {
    char contents[65536] = "";
    CHECK(file && fseek(file, 0, SEEK_SET) == 0);
    size_t size = fread(contents, 1, sizeof contents - 1, file);
    fclose(file);
    return size && strstr(contents, text);
}
