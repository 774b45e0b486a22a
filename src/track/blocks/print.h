/* Telling a programmer, who is usually in a debugger, what a pointer points into. */
#pragma once

/* Prints on standard error. The block may be live or freed. */
void blocks_print(const void *pointer);
