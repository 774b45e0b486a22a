/* The tracker's symbolizer, which runs the sumac command from a helper process. */
#pragma once

#include "track/errors/notes.h"

extern HIDDEN const struct symbolizer command_symbolizer;

/* Like notes_print, for a copy of the process, with a class for each note. */
void symbolizer_print_classes(const struct note *notes, const struct note_class *classes,
                              size_t count);
