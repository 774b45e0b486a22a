/* Prints diagnostics that have stacks in them. Functions, files and lines come from a symbolizer,
 * which the layer above supplies at start-up. No call uses the heap, stops the world, changes errno
 * or needs more than 1 KB of the caller's stack. These functions may be called in a critical
 * section. */
#pragma once

#include "base/base.h"

/* A line of a diagnostic, and the site whose stack is shown under it (0 for none). */
struct note {
    const char *text;
    uint32_t site;
};

/* Asks for a further line under a note. It can be used only in a copy of the process. If `object`
 * is of a C++ class, the line has `words` and the name of the class. With `is_global`, `object`
 * starts in a module's data, and the line has the name of that variable. */
struct note_class {
    const char *words;
    struct range object;
    bool is_global;
};

struct symbolizer {
    /* Returns false if it printed nothing. */
    bool (*print)(const struct note *notes, size_t count);
    /* Whether any frame of the stack is a call from FILE:LINE. It is slow, so cache the answer. */
    bool (*stack_is_on_line)(uint32_t stack, const char *file_and_line);
};
extern HIDDEN const struct symbolizer *symbolizer;

/* Prints a diagnostic on standard error. The plain form shows each frame as module+offset. */
void notes_print(const struct note *notes, size_t count);
void notes_print_plain(const struct note *notes, size_t count);
