/* The text of each heap error: what happened to which block, where, and what to do next. */
#pragma once

#include "base/text.h"
#include "track/errors/error.h"
#include "track/errors/notes.h"

/* The notes point into the buffers. */
struct error_message {
    char summary[288];
    char advice[192];
    char noticed[32];
    struct note notes[7];
    size_t count;
};

void error_format(const struct heap_error *error, struct error_message *message);

/* Adds words such as "block 12 (24 bytes at 0x7f00, id 00c0ffee00c0ffee#3)". */
void error_name_block(struct text *text, const struct block *block);
