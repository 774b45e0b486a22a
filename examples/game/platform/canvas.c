#include "canvas.h"

#include <sumac/scratch.h>

SDL_Surface *canvas;
SDL_Renderer *renderer;

/* Five rows of three dots, an octal digit for each row. */
static const Uint16 glyphs[128] = {
    ['A'] = 025755, ['B'] = 065656, ['C'] = 034443, ['D'] = 065556, ['E'] = 074647, ['F'] = 074644,
    ['G'] = 034553, ['H'] = 055755, ['I'] = 072227, ['J'] = 011152, ['K'] = 055655, ['L'] = 044447,
    ['M'] = 057755, ['N'] = 065555, ['O'] = 025552, ['P'] = 065644, ['Q'] = 025563, ['R'] = 065655,
    ['S'] = 034216, ['T'] = 072222, ['U'] = 055557, ['V'] = 055552, ['W'] = 055775, ['X'] = 055255,
    ['Y'] = 055222, ['Z'] = 071247, ['0'] = 075557, ['1'] = 026227, ['2'] = 071747, ['3'] = 071317,
    ['4'] = 055711, ['5'] = 074717, ['6'] = 074757, ['7'] = 071111, ['8'] = 075757, ['9'] = 075717,
    ['+'] = 002720, ['-'] = 000700, ['.'] = 000002, [':'] = 002020, ['/'] = 011244, ['>'] = 046764,
    ['!'] = 022202, [','] = 000024, ['='] = 007070,
};

SDL_Surface *new_surface(int width, int height) {
    return must(SDL_CreateRGBSurfaceWithFormat(0, width, height, 32, SDL_PIXELFORMAT_ARGB8888));
}

void canvas_open(void) {
    canvas = new_surface(WIDTH, HEIGHT);
    SDL_SetSurfaceBlendMode(canvas, SDL_BLENDMODE_NONE);
    renderer = must(SDL_CreateSoftwareRenderer(canvas));
}

void canvas_close(void) {
    SDL_DestroyRenderer(renderer);
    SDL_FreeSurface(canvas);
}

void draw_box(SDL_Rect box, Uint32 colour) {
    SDL_FillRect(canvas, &box, colour);
}

void draw_texture(SDL_Texture *texture, int x, int y, int scale) {
    int width, height;
    if (!texture || SDL_QueryTexture(texture, NULL, NULL, &width, &height)) return;
    SDL_Rect place = {x - width * scale / 2, y - height * scale / 2, width * scale, height * scale};
    SDL_RenderCopy(renderer, texture, NULL, &place);
    SDL_RenderFlush(renderer); /* boxes and text go straight to the canvas */
}

void draw_text(SDL_Surface *surface, const char *text, int x, int y, int scale, Uint32 colour) {
    for (; *text; text++, x += LETTER_WIDTH * scale) {
        Uint16 glyph = glyphs[SDL_toupper((unsigned char)*text) & 127];
        for (int dot = 0; dot < 15; dot++) {
            SDL_Rect place = {x + dot % 3 * scale, y + dot / 3 * scale, scale, scale};
            if (glyph >> (14 - dot) & 1) SDL_FillRect(surface, &place, colour);
        }
    }
}

void draw_centred(const char *text, int y, int scale, Uint32 colour) {
    draw_text(canvas, text, (WIDTH - (int)strlen(text) * LETTER_WIDTH * scale) / 2, y, scale,
              colour);
}

const char *format(const char *pattern, ...) {
    char *text = must(sumac_frame_alloc(WIDTH / LETTER_WIDTH + 1));
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(text, WIDTH / LETTER_WIDTH + 1, pattern, arguments);
    va_end(arguments);
    return text;
}
