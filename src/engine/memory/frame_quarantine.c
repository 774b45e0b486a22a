#include "frame_quarantine.h"

#include "../common/base.h"

/* With fewer frames, a late write would more often be missed. Each further frame holds back another
 * frame's memory, and is verified again at every end of a frame. */
enum { FRAMES_HELD = 3 };

struct held_frame {
    struct held_frame *older;
    struct chunk *chunks;
};

/* The list of held frames. Each exchange of this pointer pairs with the previous exchange. */
static struct held_frame *_Atomic newest;

static atomic_size_t held_bytes; /* pairs with nothing */

struct frame_record *frame_record_create(size_t size, const void *caller) {
    struct frame_record *record = bookkeeping_alloc(1, sizeof *record);
    if (record)
        *record = (struct frame_record){.size = size, .site = sumac_capture_site(caller, NULL, 0)};
    return record;
}

static void free_records(struct chunk *chunk) {
    for (; chunk; chunk = chunk->next) {
        for (struct frame_record *next; chunk->records; chunk->records = next) {
            next = chunk->records->next;
            sumac_free(chunk->records);
        }
    }
}

/* Reports a write to the byte `changed`. The last block that starts at or before that byte either
 * holds it or was overrun. */
static void report(const struct chunk *chunk, const char *changed, const void *caller) {
    struct frame_record found = {.block = chunk->base};
    for (const struct frame_record *record = chunk->records; record; record = record->next)
        if (record->block >= found.block && record->block <= changed) found = *record;
    CHECKS_REPORT(caller, found.site, SUMAC_NO_SITE,
                  "write after the frame: the frame block %p of %zu bytes was changed at offset "
                  "%td, after sumac_end_frame had released it; use sumac_frame_alloc_for with "
                  "more frames, or the heap",
                  found.block, found.size, changed - found.block);
}

static void verify(const struct held_frame *frame, const void *caller) {
    for (const struct chunk *chunk = frame->chunks; chunk; chunk = chunk->next) {
        const char *changed = checks_find_write(chunk->base, chunk->used);
        if (!changed) continue;
        report(chunk, changed, caller);
        checks_on_release(chunk->base, chunk->used);
    }
}

static struct chunk *let_go(struct held_frame *frame) {
    struct chunk *chunks = frame->chunks;
    held_bytes -= chunk_list_size(chunks);
    free_records(chunks);
    sumac_free(frame);
    return chunks;
}

struct chunk *frame_quarantine_rotate(struct chunk *released, const void *caller) {
    struct held_frame *frame = bookkeeping_alloc(1, sizeof *frame);
    if (!frame) {
        free_records(released);
        return released;
    }
    *frame = (struct held_frame){atomic_exchange(&newest, NULL), released};
    held_bytes += chunk_list_size(released);
    struct chunk *reusable = NULL;
    size_t age = 0;
    for (struct held_frame *held = frame; held && held->older; held = held->older) {
        verify(held->older, caller);
        if (++age < FRAMES_HELD) continue;
        reusable = let_go(held->older);
        held->older = NULL;
    }
    atomic_exchange(&newest, frame);
    return reusable;
}

void frame_quarantine_drain(void) {
    for (struct held_frame *frame = atomic_exchange(&newest, NULL), *older; frame; frame = older) {
        older = frame->older;
        verify(frame, NULL);
        chunk_destroy_list(let_go(frame));
    }
}

size_t frame_quarantine_size(void) {
    return held_bytes;
}

/* The last frames would otherwise never be verified, since no frame ends after them. */
__attribute__((destructor(102))) static void verify_at_exit(void) {
    frame_quarantine_drain();
}
