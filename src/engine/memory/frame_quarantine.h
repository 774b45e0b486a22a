/* At the level `full` and under AddressSanitizer, holds each frame's memory back for a few frames,
 * so that a use after the frame does not land in a new block. The memory stays poisoned, and any
 * fill is verified. It has no lock: its lists are swapped atomically, and a thread works only on
 * what it has taken out. Any call can report an error, so the caller must hold no lock either. */
#pragma once

#include "chunk.h"

/* Where a block was allocated, for the report. Its chunk owns it until it leaves the quarantine. */
struct frame_record {
    struct frame_record *next;
    const char *block;
    size_t size;
    sumac_site site;
};

/* NULL if memory is exhausted. Unless it is attached, free it with sumac_free. */
struct frame_record *frame_record_create(size_t size, const void *caller);

/* The caller holds the lock that guards the chunk. */
static inline void frame_record_attach(struct frame_record *record, struct chunk *chunk,
                                       const char *block) {
    record->block = block;
    record->next = chunk->records;
    chunk->records = record;
}

/* Takes the filled chunks of a frame that has ended, and verifies those of earlier ones. Returns
 * the chunks that have been held for long enough. */
struct chunk *frame_quarantine_rotate(struct chunk *released, const void *caller);

/* Verifies and frees all that is held. */
void frame_quarantine_drain(void);

/* The bytes in the chunks that are held. */
size_t frame_quarantine_size(void);
