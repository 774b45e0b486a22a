/* What references, assets and the collector share. It owns nothing and has no lock. */
#pragma once

#include "../memory/checks.h"
#include "../memory/stages.h"

#include <pthread.h>
#include <stdio.h>
#include <sumac/extend.h>
#include <sumac/heap.h>

#define INTERNAL __attribute__((visibility("hidden")))
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof *(array))

/* Zeroed memory for the engine's own tables. It takes no allocation number and is in no dump, so a
 * table that grows neither looks like a leak nor shifts the numbers of a replay. Any allocation can
 * run the game's low-memory callback, so hold no lock. */
void *bookkeeping_alloc(size_t count, size_t size);
void *bookkeeping_resize(void *block, size_t count, size_t size);

/* Starts a thread of the engine's own, with every signal blocked. */
bool helper_thread_start(pthread_t *thread, const char *name, void *(*work)(void *),
                         void *argument);

uint64_t monotonic_ns(void);

/* checks_complain, with up to three sites and the caller's. */
void misuse_report(const struct sumac_labelled_site *sites, size_t count, const char *format, ...)
    __attribute__((cold, format(printf, 3, 4)));
#define MISUSE(...) misuse_report(NULL, 0, __VA_ARGS__)

/* Copies a struct that grows from release to release. False if it sets a field unknown here. */
bool versioned_read(void *into, size_t into_size, const void *from, size_t from_size);
void versioned_write(void *into, size_t into_size, const void *from, size_t from_size);

/* Prints a name from the game's data with its control characters escaped. */
void print_escaped(const char *text, FILE *stream);
