/* Finding the sumac command on disk. Nothing here allocates or takes a lock. */
#pragma once

#include "base/text.h"

/* Tries SUMAC_COMMAND if it is set, and otherwise looks beside the library and then on PATH. It
 * finds nothing for a setuid program. */
bool os_find_command(struct text *path);
