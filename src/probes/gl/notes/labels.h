/* The debug labels that the game gives to objects. */
#pragma once

#include "gl/call.h"

/* glObjectLabel and glLabelObjectEXT, whose lengths have different meanings. */
void labels_note(const struct call *call);
void labels_note_of_extension(const struct call *call);
