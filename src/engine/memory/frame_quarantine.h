/* At the level `full` and under AddressSanitizer, this holds each frame's memory back for a few
 * frames, so that a use after the frame does not land in a new block. The memory stays poisoned,
 * and any fill is verified.
 *
 * There is no lock. The list of frames is swapped atomically, and a thread works only on the list
 * that it has taken out. Any call can report an error, so the caller must hold no lock either. */
#pragma once

#include "chunk.h"

/* Where a frame block was allocated, for the report. The block's chunk owns the record until the
 * chunk leaves the quarantine. */
struct frame_record {
    struct frame_record *next;
    const char *block;
    size_t size;
    sumac_site site;
};

/* Returns NULL if memory is exhausted. Free the record with sumac_free if it is never attached. */
struct frame_record *frame_record_create(size_t size, const void *caller);

/* The caller holds the lock that guards the chunk. */
static inline void frame_record_attach(struct frame_record *record, struct chunk *chunk,
                                       const char *block) {
    record->block = block;
    record->next = chunk->records;
    chunk->records = record;
}

/* Takes the filled chunks of a frame that has ended, and verifies the chunks of earlier frames.
 * Returns the chunks that have been held for long enough. */
struct chunk *frame_quarantine_rotate(struct chunk *released, const void *caller);

/* Verifies and frees all that is held. */
void frame_quarantine_drain(void);

/* The bytes in the chunks that are held. */
size_t frame_quarantine_size(void);
