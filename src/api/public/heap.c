/* The functions of <sumac/heap.h>. */
#include "api/calls.h"
#include "api/mode.h"
#include "config/options.h"
#include "config/table.h"
#include "heap/heaps.h"
#include "heap/inspect.h"
#include "track/blocks/live.h"
#include "track/checks/quarantine.h"
#include "track/threads/numbers.h"

#include <malloc.h>
#include <sumac/heap.h>

void *sumac_malloc(size_t size) {
    return api_malloc(size);
}

void *sumac_calloc(size_t count, size_t size) {
    return api_calloc(count, size);
}

void *sumac_realloc(void *block, size_t size) {
    return api_realloc(block, size);
}

void *sumac_aligned_alloc(size_t alignment, size_t size) {
    return api_memalign(alignment, size);
}

void sumac_free(void *block) {
    api_free(block, TRACK_NO_SIZE);
}

size_t sumac_usable_size(const void *block) {
    return api_usable_size(block);
}

bool sumac_resize_in_place(void *block, size_t size) {
    return api_resize_in_place(block, size);
}

/* False if this copy of Sumac is forwarding, or in a signal handler that interrupted Sumac. */
static bool may_use_heap(void) {
    return !os_in_locked_section() && api_mode() != MODE_FORWARDING;
}

void sumac_collect_thread(void) {
    if (may_use_heap()) heap_collect_thread();
}

bool sumac_trim(void) {
    if (os_in_locked_section() || api_has_stepped_aside()) return false;
    if (api_mode() == MODE_FORWARDING) return malloc_trim(0);
    quarantine_drain();
    heap_finish_destroying();
    return heap_trim();
}

void sumac_housekeep(uint64_t budget_ns) {
    if (may_use_heap()) heap_housekeep(budget_ns);
}

void sumac_get_heap_stats(struct sumac_heap_stats *stats, size_t size) {
    memset(stats, 0, size);
    if (!may_use_heap()) return;
    struct heap_stats heap;
    heap_get_stats(&heap);
    size_t not_the_games = blocks_own_bytes();
    struct sumac_heap_stats all = {
        .mapped = heap.mapped,
        .in_use = heap.in_use - min_size(heap.in_use, not_the_games),
        .in_spans = heap.in_spans,
        .peak_in_spans = heap.peak_in_spans,
        .free_resident = heap.free_resident,
        .largest_free = heap.largest_free,
        .metadata = heap.metadata,
        .pages = heap.pages,
        .free_spans = heap.free_spans,
        .thread_heaps = heap.thread_heaps,
        .internal = counts_internal_bytes(),
    };
    memcpy(stats, &all, min_size(size, sizeof all));
}

const char *sumac_version(void) {
    return SUMAC_BUILD_VERSION;
}

static void add_line(const char *message, void *text) {
    text_add(text, "%s\n", message);
}

int sumac_check_options(const char *settings, char *message, size_t size) {
    struct options scratch = {0};
    struct text lines = text_in(message, size);
    return options_parse(&scratch, settings, add_line, &lines);
}

void sumac_describe_options(char *help, size_t size) {
    struct text text = text_in(help, size);
    options_add_help(&text);
}
