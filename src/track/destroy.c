/* The tracker's part in destroying a heap. Its tracked blocks are freed one by one, so that the
 * hooks, the profile and the quarantine see what they would of any free. Their spans go to the
 * default heap first, since the quarantine may hold on to them. */
#include "heap/heaps.h"
#include "track/core/header.h"
#include "track/tagged.h"
#include "track/track.h"

/* For each stop of the world. They are listed on the stack, so this needs no memory. */
enum { SPANS_AT_ONCE = 32 };

static struct heap_block slot_at(const struct heap_span_blocks *span, size_t index) {
    struct heap_block slot = span->first;
    slot.start += index * slot.size;
    return slot;
}

#define EACH_LIVE(index, span)                                                                     \
    for (size_t(index) = 0;                                                                        \
         ((index) = bitmap_find((span)->live, index, (span)->count, true)) < (span)->count;        \
         (index)++)

/* A block in the quarantine may be given to another thread as soon as the world resumes. */
static void leave_out_freed(struct heap_span_blocks *span) {
    EACH_LIVE (index, span) {
        struct tracked_block block;
        if (header_says_freed(slot_at(span, index)) && header_read(slot_at(span, index), &block))
            bitmap_clear(span->live, index, index + 1);
    }
}

/* A block whose header is damaged is reported, as it would be by its own free. */
static void free_slot(struct heap_block slot, const void *caller) {
    struct tracked_block block;
    bool is_read = header_read(slot, &block);
    size_t usual = slot.partition == PARTITION_COMPACT ? COMPACT_PREFIX : HEADER_SIZE;
    char *bytes = is_read ? tracked_bytes(&block) : slot.start + usual;
    enum track_kind kind = is_read ? block.header.kind : TRACK_MALLOC;
    if (!track_try_free(bytes, TRACK_NO_SIZE, kind, caller))
        track_free(bytes, TRACK_NO_SIZE, kind, caller);
}

void track_empty_heap(struct heap *heap, const void *caller) {
    struct heap_span_blocks spans[SPANS_AT_ONCE];
    while (heap_has_spans(heap, TRACKED_PARTITIONS) && stop_the_world()) {
        size_t count = heap_hand_over(heap, TRACKED_PARTITIONS, spans, SPANS_AT_ONCE);
        for (size_t i = 0; i < count; i++) leave_out_freed(&spans[i]);
        resume_the_world();
        for (const struct heap_span_blocks *span = spans; span < spans + count; span++)
            EACH_LIVE (index, span) free_slot(slot_at(span, index), caller);
    }
    tagged_forget_heap(heap);
}
