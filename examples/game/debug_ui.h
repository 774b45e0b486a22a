/* The keys for hunting leaks, and the memory overlay. */
#pragma once

#include "actors.h"

/* Acts on the keys that have just gone down. `world` may be NULL. */
void debug_ui_keys(unsigned pressed, const struct world *world, const char *dump_path);

void debug_ui_draw(const struct world *world);
