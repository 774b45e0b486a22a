/* The tracker's symbolizer, which runs the sumac command from a helper process. */
#pragma once

#include "track/errors/notes.h"

extern HIDDEN const struct symbolizer command_symbolizer;
