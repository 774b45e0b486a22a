#include "model.h"

#include "config/options.h"
#include "heap/fast.h"
#include "heap/heaps.h"
#include "heap/inspect.h"
#include "os/private_map.h"
#include "random.h"
#include "require.h"

void require_valid_heap(void) {
    const char *fault = heap_validate();
    REQUIRE(!fault, "the validator says: %s", fault);
}

static void require_contents(const struct model_block *block, size_t length) {
    REQUIRE(pattern_holds(block->start, block->pattern, length),
            "the block of %zu bytes at %p was changed", block->pattern.size, block->start);
}

static void require_located(const struct model_block *block, size_t offset) {
    struct heap_block found = {0};
    enum heap_place place = heap_locate(block->start + offset, &found);
    REQUIRE(place == HEAP_BLOCK && found.start == block->start && found.size == block->capacity &&
                found.heap == block->heap->number,
            "%p + %zu is not located in its block", block->start, offset);
}

static bool is_large(const char *start) {
    return span_use(address_map_span(start)) == SPAN_LARGE;
}

static struct heap *chosen(const struct model *model) {
    return model->chosen ?: &default_heap;
}

static void adopt(struct model *model, size_t slot, struct heap *heap, char *start, size_t size) {
    size_t capacity = heap_block_size(start);
    REQUIRE(capacity >= size && capacity, "%zu bytes were asked for, and %zu given", size,
            capacity);
    REQUIRE(heap_small_size(PARTITION_PLAIN, start) ==
                (is_large(start) || heap->number ? 0 : capacity),
            "%p has two capacities", start);
    REQUIRE(heap_partition_at(start) == PARTITION_PLAIN, "%p is in the wrong partition", start);
    /* All of the capacity is the game's, by malloc_usable_size. */
    struct model_block *block = &model->slots[slot];
    *block = (struct model_block){start, capacity,
                                  .pattern = {scramble(++model->blocks_made), capacity}, heap};
    model->live_bytes += capacity;
    pattern_write(start, block->pattern);
    require_located(block, capacity - 1);
    require_located(block, block->pattern.seed % capacity);
}

static void require_cause(size_t size) {
    struct heap_stats stats;
    heap_get_stats(&stats);
    REQUIRE(options.limit && stats.in_spans + size + MB > options.limit,
            "%zu bytes were refused with %zu in spans", size, stats.in_spans);
}

void model_alloc(struct model *model, size_t slot, size_t size, size_t alignment) {
    model_free(model, slot);
    struct heap *heap = chosen(model);
    struct thread_heap *own = thread_heap_at_hand(heap->number, PARTITION_PLAIN);
    char *start = alignment ? heap_try_shortcut_aligned(own, size, alignment)
                            : heap_alloc_fast_from(heap->number, PARTITION_PLAIN, size);
    if (!start && alignment)
        start = heap_alloc_from(heap, PARTITION_PLAIN, size, alignment, BLOCK_PLAIN);
    REQUIRE((uintptr_t)start % max_size(alignment, HEAP_ALIGNMENT) == 0,
            "%p, of %zu bytes, is not aligned to %zu", start, size, alignment);
    if (start)
        adopt(model, slot, chosen(model), start, size);
    else
        require_cause(size);
}

void model_alloc_zeroed(struct model *model, size_t slot, size_t size) {
    model_free(model, slot);
    char *start =
        heap_alloc_from(chosen(model), PARTITION_PLAIN, size, HEAP_ALIGNMENT, BLOCK_ZEROED);
    REQUIRE(!start || is_all_zero(start, size), "%p, of %zu bytes, is not zeroed", start, size);
    if (start)
        adopt(model, slot, chosen(model), start, size);
    else
        require_cause(size);
}

void model_free(struct model *model, size_t slot) {
    struct model_block *block = &model->slots[slot];
    if (!block->start) return;
    require_contents(block, SIZE_MAX);
    REQUIRE(heap_free_fast(PARTITION_PLAIN, block->start), "the heap disowns %p", block->start);
    model->live_bytes -= block->capacity;
    block->start = NULL;
}

void model_resize(struct model *model, size_t slot, size_t size, bool may_move) {
    struct model_block *block = &model->slots[slot];
    if (!block->start) return;
    char *resized = heap_resize(block->start, size, may_move);
    if (!resized) {
        REQUIRE(heap_block_size(block->start) == block->capacity, "a refused resize had an effect");
        require_contents(block, SIZE_MAX);
        return;
    }
    REQUIRE(may_move || resized == block->start, "%p was moved without leave", block->start);
    block->start = resized;
    require_contents(block, size);
    model->live_bytes -= block->capacity;
    adopt(model, slot, block->heap, resized, size);
}

void model_choose_heap(struct model *model, size_t index) {
    model->chosen = NULL;
    if (index >= MODEL_HEAPS) return;
    if (!model->heaps[index]) model->heaps[index] = heap_create("model");
    model->chosen = model->heaps[index];
}

void model_destroy_heap(struct model *model, size_t index) {
    struct heap *heap = model->heaps[index];
    if (!heap) return;
    for (struct model_block *at = model->slots; at < model->slots + MODEL_SLOTS; at++) {
        if (!at->start || at->heap != heap) continue;
        require_contents(at, SIZE_MAX);
        model->live_bytes -= at->capacity;
        at->start = NULL;
    }
    heap_destroy(heap);
    model->heaps[index] = NULL;
    if (model->chosen == heap) model->chosen = NULL;
}

/* A set of blocks, as sums that do not depend on their order. */
struct census {
    size_t count, bytes;
    uint64_t digest;
    char *end; /* of what was visited last */
};

static void count_block(struct census *census, const char *start, size_t size) {
    census->count++;
    census->bytes += size;
    census->digest += scramble((uintptr_t)start + scramble(size));
}

static void count_run(struct heap_block first, size_t count, void *context) {
    char *start = first.start;
    size_t size = first.size;
    struct census *census = context;
    REQUIRE((uintptr_t)start >= (uintptr_t)census->end, "the run at %p is out of order", start);
    for (size_t i = 0; i < count; i++) count_block(census, start + i * size, size);
    census->end = start + count * size;
}

struct survey {
    size_t mapped, pages, live_bytes;
    char *end;
    size_t in_spans[1 + MODEL_HEAPS]; /* by a heap's number */
};

static void survey_span(const struct heap_span *span, void *context) {
    struct survey *survey = context;
    bool opens_page = span->start == span->page_start;
    REQUIRE(opens_page || span->start == survey->end, "there is a gap before %p", span->start);
    REQUIRE(span->page_size >= options.min_page_size, "a page has %zu bytes", span->page_size);
    survey->pages += opens_page;
    survey->mapped += span->size;
    survey->live_bytes += span->live_bytes;
    survey->in_spans[span->first.heap] += span->size;
    survey->end = span->start + span->size;
}

static void audit_heap(const struct model *model, struct heap *heap, size_t in_spans) {
    size_t live_bytes = 0;
    for (const struct model_block *at = model->slots; at < model->slots + MODEL_SLOTS; at++)
        if (at->start && at->heap == heap) live_bytes += at->capacity;
    struct heap_usage usage;
    heap_get_usage(heap, &usage);
    REQUIRE(usage.in_use == live_bytes && usage.in_spans == in_spans,
            "a heap has %zu bytes in %zu, but says %zu in %zu", live_bytes, in_spans, usage.in_use,
            usage.in_spans);
}

static void audit_totals(const struct model *model) {
    struct survey survey = {0};
    heap_each_span(ALL_PARTITIONS, survey_span, &survey);
    struct heap_stats stats;
    heap_get_stats(&stats);
    REQUIRE(survey.live_bytes == model->live_bytes && stats.in_use == model->live_bytes,
            "%zu bytes are live, but the spans say %zu and the statistics %zu", model->live_bytes,
            survey.live_bytes, stats.in_use);
    REQUIRE(survey.mapped == stats.mapped && survey.pages == stats.pages,
            "the spans and the statistics disagree about the pages");
    REQUIRE(stats.in_use <= stats.in_spans && stats.in_spans <= stats.peak_in_spans &&
                stats.in_spans + max_size(stats.free_resident, stats.largest_free) <= stats.mapped,
            "the statistics contradict each other");
    for (struct heap *const *heap = model->heaps; heap < model->heaps + MODEL_HEAPS; heap++)
        if (*heap) audit_heap(model, *heap, survey.in_spans[(*heap)->number]);
}

/* As a core file is read: blocks stay in the bins, the outboxes and the bitmaps of remote frees. */
static struct census list_without_writing(void) {
    static const struct heap_root root = HEAP_ROOT;
    struct heap_reader reader = {&own_memory, &root, .cached = ARRAY_OF(uintptr_t)};
    struct census found = {0};
    thread_heaps_pause();
    REQUIRE(heap_read_caches(&reader), "there is no memory for the list of cached blocks");
    heap_walk(&reader, (struct heap_visitor){ALL_PARTITIONS, .run = count_run, .context = &found});
    thread_heaps_resume();
    REQUIRE(reader.lost_bytes == 0, "the walk takes a sound heap for a damaged one");
    array_release(&reader.cached);
    return found;
}

static void require_listed(struct census expected, struct census found) {
    REQUIRE(found.count == expected.count && found.digest == expected.digest,
            "%zu blocks (%zu bytes) are live, but the heap lists %zu (%zu bytes)", expected.count,
            expected.bytes, found.count, found.bytes);
}

void model_audit(const struct model *model) {
    require_valid_heap();
    struct census expected = {0}, found = {0};
    for (const struct model_block *at = model->slots; at < model->slots + MODEL_SLOTS; at++) {
        if (!at->start) continue;
        require_contents(at, SIZE_MAX);
        count_block(&expected, at->start, at->capacity);
    }
    require_listed(expected, list_without_writing());
    heap_each_run(ALL_PARTITIONS, count_run, &found);
    require_listed(expected, found);
    audit_totals(model);
    require_valid_heap();
}

void model_finish(struct model *model) {
    for (size_t index = 0; index < MODEL_HEAPS; index++) model_destroy_heap(model, index);
    for (size_t slot = 0; slot < MODEL_SLOTS; slot++) model_free(model, slot);
    heap_trim();
    struct heap_stats stats;
    heap_get_stats(&stats);
    REQUIRE(!stats.in_spans && (options.reserve || !stats.mapped),
            "with nothing live, a trim leaves %zu bytes in spans and %zu mapped", stats.in_spans,
            stats.mapped);
    require_valid_heap();
}
