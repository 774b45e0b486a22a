/* The picture that the game draws, and its lettering. */
#pragma once

#include "base.h"

enum { LETTER_WIDTH = 4, LETTER_HEIGHT = 6 }; /* with the gaps, at a scale of 1 */

extern SDL_Surface *canvas;
extern SDL_Renderer *renderer;

void canvas_open(void);
void canvas_close(void);

/* A transparent surface in the canvas's format. */
SDL_Surface *new_surface(int width, int height);

void draw_box(SDL_Rect box, Uint32 colour);

/* Centred on the point. */
void draw_texture(SDL_Texture *texture, int x, int y, int scale);

/* Capitals, digits and a little punctuation. */
void draw_text(SDL_Surface *surface, const char *text, int x, int y, int scale, Uint32 colour);
void draw_centred(const char *text, int y, int scale, Uint32 colour);

/* Formats a string in frame memory. */
const char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
