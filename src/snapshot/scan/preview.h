/* Previews: short pieces of text that tell what a block is, such as a texture's file name. */
#pragma once

#include "snapshot/scan/pointers.h"

/* Adds a snapshot_preview for each tracked node that holds text or points to some. The nodes must
 * know their blocks. */
void find_previews(const struct inspection *inspection, struct array *previews);
