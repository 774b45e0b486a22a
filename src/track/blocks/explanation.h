/* Puts into words what a pointer points into, in this process or in one that is read from outside.
 * There is no state and no lock. */
#pragma once

#include "track/blocks/walk.h"
#include "track/errors/notes.h"

enum pointee { POINTEE_NONE, POINTEE_UNTRACKED, POINTEE_LIVE, POINTEE_FREED };

/* notes[0] points into `words`, so do not copy this struct. */
struct explanation {
    enum pointee pointee;
    struct block block; /* valid for POINTEE_LIVE and POINTEE_FREED */
    bool is_in_guards;  /* the pointer is in the block's header or guards */
    char words[400];
    struct note notes[3];
    size_t count;
};

/* `subject` names the pointer, and starts the sentence. If it is NULL, the pointer's value starts
 * the sentence. `may_be_free` says that the pointer is in an untracked block, which may be waiting
 * in a thread's cache. */
void explanation_write(const struct tracker_view *view, const void *pointer, const char *subject,
                       const struct slot_contents *found, bool may_be_free,
                       struct explanation *explanation);

/* Finds the block and then calls explanation_write. The process must be still, and heap_read_caches
 * must have been called on `heap`. */
void explanation_find(const struct tracker_view *view, struct heap_reader *heap,
                      const void *pointer, const char *subject, struct explanation *explanation);
