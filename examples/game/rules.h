/* The rules: gather every ember, then leave by the door. They use only integers and no clock, so a
 * replay comes out the same everywhere. */
#pragma once

#include "actors.h"

enum outcome { PLAYING, WON, LOST };

enum outcome rules_step(struct world *world, unsigned keys);

/* The keys that a simple player would press. */
unsigned rules_suggest_keys(const struct world *world);
