/* What the heap's tests share. Criterion gives each test a process, and so a new heap. */
#pragma once

#include "heap/inspect.h"
#include "kit/default_heap.h"
#include "kit/model.h"

#include <criterion/criterion.h>

/* A test that hangs fails. Each suite also ends by running the validator. */
#define HEAP_SUITE(name) TestSuite(name, .fini = require_valid_heap, .timeout = 300)

/* Starts the heap with these options. */
void start(const char *settings);

struct heap_stats stats(void);

/* A block with every byte written. */
char *used_block(size_t size);
/* The same two for a block that is aligned to a granule. It has no colour, and so fills its span.
 */
char *span_block(size_t size);
char *used_span_block(size_t size);

bool is_intact(const char *block, size_t size);

/* According to the kernel. What is no longer mapped is not resident. */
size_t resident(const void *start, size_t size);

/* Lets time pass as a game would, calling heap_housekeep each frame. */
void play_for_ms(unsigned milliseconds);

/* Blocks of one size. The first two functions take one, and can be jobs for other threads. */
struct batch {
    size_t size, count;
    char **blocks;
};
void batch_allocate(void *context);
void batch_free(void *context);
size_t batch_resident(const struct batch *batch);
