/* What floats over the world: a banner, scores and bursts of sparks. All are counted references. */
#pragma once

#include "platform/base.h"

#include <sumac/heaps.h>

/* Plants a texture leak to practise on. */
extern bool effects_leak;

void show_banner(const char *text);
void show_score(SDL_Point at, int points);
void show_burst(SDL_Point at, Uint32 colour);

/* Draws the effects and ages them by a frame. */
void effects_draw(void);

/* Ends every effect. New ones go in this heap. */
void effects_reset(sumac_heap *level_heap);
