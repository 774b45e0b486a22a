#include "fixture.h"

#include "config/options.h"
#include "kit/clock.h"
#include "kit/require.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FILL = 0x5a, FRAME_MS = 20 };

void start(const char *settings) {
    unsetenv("SUMAC_OPTIONS");
    os_remember_stderr();
    options_load(settings);
    heap_start(NULL);
    heap_set_shortcut(SHORTCUT_FREE);
}

struct heap_stats stats(void) {
    struct heap_stats now;
    heap_get_stats(&now);
    return now;
}

char *used_block(size_t size) {
    char *block = heap_alloc_fast(PARTITION_PLAIN, size);
    REQUIRE(block, "%zu bytes were refused", size);
    return memset(block, FILL, size);
}

char *span_block(size_t size) {
    return heap_alloc_in(PARTITION_PLAIN, size, GRANULE);
}

char *used_span_block(size_t size) {
    char *block = span_block(size);
    REQUIRE(block, "%zu bytes were refused", size);
    return memset(block, FILL, size);
}

bool is_intact(const char *block, size_t size) {
    return *block == FILL && memcmp(block, block + 1, size - 1) == 0;
}

size_t resident(const void *start, size_t size) {
    size_t unit = (size_t)getpagesize(), bytes = 0;
    for (uintptr_t at = align_down((uintptr_t)start, unit); at < (uintptr_t)start + size;
         at += unit) {
        unsigned char present = 0;
        if (mincore((void *)at, unit, &present) == 0 && present & 1) bytes += unit;
    }
    return min_size(bytes, size);
}

void play_for_ms(unsigned milliseconds) {
    for (unsigned frame = 0; frame < milliseconds / FRAME_MS; frame++) {
        clock_advance_ms(FRAME_MS);
        heap_housekeep(1000000);
    }
}

void batch_allocate(void *context) {
    struct batch *batch = context;
    /* Not from malloc, where LeakSanitizer would want it back. */
    if (!batch->blocks)
        batch->blocks = mmap(NULL, batch->count * sizeof(char *), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < batch->count; i++) batch->blocks[i] = used_block(batch->size);
}

void batch_free(void *context) {
    struct batch *batch = context;
    for (size_t i = 0; i < batch->count; i++) {
        REQUIRE(is_intact(batch->blocks[i], batch->size), "block %zu was changed", i);
        heap_free_fast(PARTITION_PLAIN, batch->blocks[i]);
    }
}

size_t batch_resident(const struct batch *batch) {
    size_t bytes = 0;
    for (size_t i = 0; i < batch->count; i++) bytes += resident(batch->blocks[i], batch->size);
    return bytes;
}
