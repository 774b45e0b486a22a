/* The words that say what a pointer points into, in this process or in one that is read from
 * outside. */
#pragma once

#include "track/blocks/walk.h"
#include "track/errors/notes.h"

enum pointee { POINTEE_NONE, POINTEE_UNTRACKED, POINTEE_LIVE, POINTEE_FREED };

/* The notes point into the words. */
struct explanation {
    enum pointee pointee;
    struct block block; /* if it is live or freed */
    bool is_in_guards;  /* of that block, and not in its bytes or just past them */
    char words[400];
    struct note notes[3];
    size_t count;
};

/* `subject` names the pointer, as the start of a sentence. If it is NULL, its value does.
 * `may_be_free` is for an untracked block that a thread's cache may have. */
void explanation_write(const struct tracker_view *view, const void *pointer, const char *subject,
                       const struct slot_contents *found, bool may_be_free,
                       struct explanation *explanation);

/* Finds the block too, in a process that is still. `heap` has read its caches. */
void explanation_find(const struct tracker_view *view, struct heap_reader *heap,
                      const void *pointer, const char *subject, struct explanation *explanation);
