/* Blocks that have a tag and are not tracked. They lie in the tagged partition, and each has a
 * label that gives its tag and the size that was asked for. A small block's label is its last four
 * bytes, and a large one's is in its span's descriptor.
 *
 * A created heap also counts such bytes by tag, so that destroying it need not read any label. */
#pragma once

#include "heap/fast.h"
#include "track/core/tag.h"

#include <string.h>

struct label {
    uint8_t spare; /* absorbs an overrun of 1 byte */
    uint8_t tag;
    uint16_t slack; /* the bytes after the game's, plus SLACK_BIAS */
};

/* Neither zeros nor ones pass for a label, since they give more slack than any small block has. */
enum { LABEL_SIZE = sizeof(struct label), SLACK_BIAS = 0x4000, SLACK_MAX = SMALL_MAX + GRANULE };
_Static_assert((int)TAGS_MAX <= HEAP_LABELS, "a heap has a count for each tag");

ALWAYS_INLINE struct label label_for(uint32_t tag, size_t slack) {
    return (struct label){0, (uint8_t)tag, (uint16_t)(slack + SLACK_BIAS)};
}

/* More than the block's capacity if the label is damaged. */
ALWAYS_INLINE size_t label_slack(struct label label) {
    return (uint16_t)(label.slack - SLACK_BIAS);
}

ALWAYS_INLINE size_t capacity_of(size_t doubled_class) {
    const char *sizes = (const char *)size_classes[PARTITION_TAGGED];
    return ((const struct size_class *)(sizes + doubled_class * (sizeof(struct size_class) / 2)))
        ->size;
}

ALWAYS_INLINE void tagged_count_in_heap(struct heap *heap, uint32_t tag, size_t change) {
    if (UNLIKELY(heap->number)) ADD_RELAXED(heap->labelled[tag], change);
}

/* The fast paths. `own` is one of the calling thread's tagged thread heaps, or no_heap. If they
 * fail, they have done nothing. A block from tagged_try_take must be passed to tagged_begin, which
 * labels and counts the block, and returns it. */
ALWAYS_INLINE void *tagged_try_take(struct thread_heap *own, size_t size) {
    return LIKELY(size <= SMALL_MAX - LABEL_SIZE) ? take_shortcut(own, size + LABEL_SIZE, size)
                                                  : NULL;
}

ALWAYS_INLINE void *tagged_begin(struct thread_heap *own, char *block, uint32_t tag, size_t size) {
    size_t capacity = capacity_of(doubled_class_of(size + LABEL_SIZE));
    struct label label = label_for(tag, capacity - size);
    memcpy(block + capacity - LABEL_SIZE, &label, LABEL_SIZE);
    tagged_count_in_heap(own->heap, tag, size);
    return tag_add(block, tag, size);
}

ALWAYS_INLINE bool tagged_try_free(struct thread_heap *own, char *block) {
    uintptr_t doubled_class;
    struct bin *bin = heap_bin_for(own, block, &doubled_class);
    if (!bin) return false;
    size_t capacity = capacity_of(doubled_class);
    struct label label;
    memcpy(&label, block + capacity - LABEL_SIZE, LABEL_SIZE);
    size_t slack = label_slack(label);
    if (UNLIKELY(slack > capacity || !heap_push_quietly(own, bin, block))) return false;
    tagged_count_in_heap(own->heap, label.tag, slack - capacity);
    tag_subtract(label.tag, capacity - slack);
    return true;
}

/* NULL when memory is exhausted. `form` is enum block_form. */
void *tagged_alloc(struct heap *heap, uint32_t tag, size_t size, size_t alignment, unsigned form);
void tagged_free(void *block);

/* The next 3 functions take a block of either untracked partition. A plain block has no tag, and
 * its size is its capacity. */
struct block tagged_describe(const void *block);

/* Frees the block. The caller must subtract it from its tag. */
void tagged_free_uncounted(const struct block *block);

/* The block gets `tag`, or keeps its own tag if `tag` is 0. On failure, returns NULL and leaves the
 * block as it was. */
void *tagged_resize(void *block, uint32_t tag, size_t size);

/* Counts a heap's blocks out of their tags, just before it is destroyed. */
void tagged_forget_heap(struct heap *heap);
