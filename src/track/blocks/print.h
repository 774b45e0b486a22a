/* Telling a programmer, who is usually in a debugger, what a pointer points into. */
#pragma once

#include "track/core/block.h"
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

/* `subject` names the pointer, as the start of a sentence. If it is NULL, its value does. */
void blocks_explain(const void *pointer, const char *subject, struct explanation *explanation);

/* Prints that on standard error. */
void blocks_print(const void *pointer);
