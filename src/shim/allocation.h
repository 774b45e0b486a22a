/* What the other shims need to know about malloc's. */
#pragma once

#include <stdbool.h>

/* False if the game, or a library ahead of Sumac, has a malloc of its own. */
bool shim_owns_malloc(void);
