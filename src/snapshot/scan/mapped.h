/* How much of each of the game's recorded mappings is resident. */
#pragma once

#include "snapshot/tables.h"

/* Writes SNAPSHOT_MAPPINGS. The world must be stopped, or this must be a copy made while it was. */
void mapped_write(struct writer *writer, struct tables *tables);
