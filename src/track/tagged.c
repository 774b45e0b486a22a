#include "track/tagged.h"

#include "heap/heaps.h"
#include "heap/local/slab.h"
#include "os/output.h"

/* The bytes that a block's slack is measured from. */
static size_t end_of(const struct span *span) {
    return span_use(span) == SPAN_SLAB ? span->block_size : span->asked;
}

static void *label_of(struct span *span, const char *block) {
    return span_use(span) == SPAN_SLAB ? (void *)(block + span->block_size - LABEL_SIZE)
                                       : &span->label;
}

static void write_label(void *block, uint32_t tag, size_t size) {
    struct span *span = address_map_span(block);
    ASSERT(end_of(span) - size <= SLACK_MAX, "a label can give a block's slack");
    struct label label = label_for(tag, end_of(span) - size);
    memcpy(label_of(span, block), &label, LABEL_SIZE);
    tagged_count_in_heap(heap_table_get(span_heap(span)), tag, size);
}

static size_t with_label(size_t size) {
    return size > SIZE_MAX - LABEL_SIZE ? size : size + LABEL_SIZE;
}

static void *alloc_uncounted(struct heap *heap, uint32_t tag, size_t size, size_t alignment,
                             unsigned form) {
    void *block = heap_alloc_from(heap, PARTITION_TAGGED, with_label(size), alignment, form);
    if (block) write_label(block, tag, size);
    return block;
}

void *tagged_alloc(struct heap *heap, uint32_t tag, size_t size, size_t alignment, unsigned form) {
    void *block = alloc_uncounted(heap, tag, size, alignment, form);
    return block ? tag_add(block, tag, size) : NULL;
}

static COLD void warn_of_overrun(const void *block) {
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&warned))
        os_message("warning: the tagged block %p was overrun or is not live, so a tag's count is "
                   "now too high. Run with SUMAC_OPTIONS=track=1 to see where.",
                   block);
}

/* A block whose label is damaged passes for a plain one. */
struct block tagged_describe(const void *block) {
    struct block described = {(uintptr_t)block, heap_block_size(block), .state = BLOCK_UNTRACKED};
    struct span *span = address_map_span(block);
    if (span_partition(span) != PARTITION_TAGGED) return described;
    struct label label = {0};
    if (span_use(span) != SPAN_SLAB || slab_starts_block(span, block))
        memcpy(&label, label_of(span, block), LABEL_SIZE);
    if (label_slack(label) <= min_size(end_of(span), SLACK_MAX)) {
        described.size = end_of(span) - label_slack(label);
        described.tag = label.tag;
    } else {
        warn_of_overrun(block);
    }
    return described;
}

void tagged_free_uncounted(const struct block *block) {
    void *start = (void *)(uintptr_t)block->address;
    if (block->tag) tagged_count_in_heap(heap_at(start), block->tag, -(size_t)block->size);
    heap_free(start);
}

void tagged_free(void *block) {
    struct block described = tagged_describe(block);
    tagged_free_uncounted(&described);
    tag_move(&described, NULL);
}

static void *relabel(void *block, const struct block *old, uint32_t tag, size_t size) {
    if (!block) return NULL;
    write_label(block, tag, size);
    tagged_count_in_heap(heap_at(block), old->tag, -(size_t)old->size);
    return block;
}

/* Programs expect shrinking never to fail, so with no memory for a copy the block stays as it is.
 */
void *tagged_resize(void *block, uint32_t tag, size_t size) {
    struct block old = tagged_describe(block), now = {.size = size, .tag = tag ?: old.tag};
    struct heap *heap = heap_at(block);
    void *resized =
        old.tag ? relabel(heap_resize(block, with_label(size), true), &old, now.tag, size) : NULL;
    if (!resized) {
        resized = alloc_uncounted(heap, now.tag, size, HEAP_ALIGNMENT,
                                  size > old.size ? BLOCK_GROWING : BLOCK_PLAIN);
        if (!resized) return size <= old.size ? block : NULL;
        heap_copy(resized, block, min_size(size, old.size));
        tagged_free_uncounted(&old);
    }
    tag_move(&old, &now);
    return resized;
}

void tagged_forget_heap(struct heap *heap) {
    for (uint32_t tag = 0; tag < tag_count(); tag++) {
        size_t bytes = LOAD_RELAXED(heap->labelled[tag]);
        if (tag && bytes) tag_subtract(tag, bytes);
        STORE_RELAXED(heap->labelled[tag], 0);
    }
}
