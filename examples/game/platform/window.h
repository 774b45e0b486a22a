/* The window and the keyboard. What the desktop makes SDL allocate differs from run to run, so it
 * is kept out of Sumac's numbering: a headless replay then has the numbers of the live game. */
#pragma once

#include "base.h"

/* False, with a message, if there is no display. */
bool window_open(void);
void window_close(void);

/* The keys that are down, or that were at some time since the last call. */
unsigned window_keys(void);

/* Shows a frame, and waits until the next is due. */
void window_show(SDL_Surface *canvas);
