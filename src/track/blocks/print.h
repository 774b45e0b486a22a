/* Telling a programmer, who is usually in a debugger, what a pointer points into. */
#pragma once

#include "track/blocks/explanation.h"

/* For this process, which may be running. */
void blocks_explain(const void *pointer, const char *subject, struct explanation *explanation);

/* Prints that on standard error. */
void blocks_print(const void *pointer);
