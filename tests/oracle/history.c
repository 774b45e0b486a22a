#include "history.h"

#include "kit/require.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { MOST_EVENTS = 2000000 };

static struct event events[MOST_EVENTS];
static _Atomic uint32_t event_count, block_count;

/* It counts from the first call, since a larger number could pass for a pointer. */
uint64_t history_now(void) {
    static uint64_t start;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t time_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    if (!start) start = time_ns;
    return time_ns - start;
}

uint32_t history_new_block(void) {
    return ++block_count;
}

void history_add(struct event event) {
    uint32_t index = event_count++;
    MUST(index < MOST_EVENTS);
    events[index] = event;
}

void history_save(const char *path) {
    int file = creat(path, 0600);
    ssize_t size = (ssize_t)(event_count * sizeof *events);
    MUST(write(file, events, (size_t)size) == size && close(file) == 0);
}
