#include "window.h"

#include <sumac/extend.h>

static SDL_Window *window;

static const struct {
    SDL_Scancode code;
    enum key key;
} bindings[] = {
    {SDL_SCANCODE_UP, KEY_UP},         {SDL_SCANCODE_W, KEY_UP},
    {SDL_SCANCODE_DOWN, KEY_DOWN},     {SDL_SCANCODE_S, KEY_DOWN},
    {SDL_SCANCODE_LEFT, KEY_LEFT},     {SDL_SCANCODE_A, KEY_LEFT},
    {SDL_SCANCODE_RIGHT, KEY_RIGHT},   {SDL_SCANCODE_D, KEY_RIGHT},
    {SDL_SCANCODE_SPACE, KEY_FIRE},    {SDL_SCANCODE_RETURN, KEY_ENTER},
    {SDL_SCANCODE_ESCAPE, KEY_ESCAPE}, {SDL_SCANCODE_F3, KEY_OVERLAY},
    {SDL_SCANCODE_F5, KEY_FLAG},       {SDL_SCANCODE_F6, KEY_DUMP},
    {SDL_SCANCODE_F7, KEY_WHY},
};

/* SDL falls back to a driver that shows nothing, where the game would wait for keys for ever. */
static bool has_display(void) {
    const char *driver = SDL_GetCurrentVideoDriver();
    /* X11 can show a surface without a graphics driver, whose threads would allocate. */
    if (!strcmp(driver, "x11")) SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, "0");
    if (getenv("SDL_VIDEODRIVER") ||
        (strcmp(driver, "offscreen") != 0 && strcmp(driver, "dummy") != 0))
        return true;
    SDL_SetError("there is no display");
    return false;
}

bool window_open(void) {
    sumac_begin_internal();
    if (!SDL_Init(SDL_INIT_VIDEO) && has_display())
        window = SDL_CreateWindow("Ember", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
                                  3 * WIDTH, 3 * HEIGHT, SDL_WINDOW_RESIZABLE);
    if (!window)
        fprintf(stderr, "ember: cannot open a window: %s; try --headless --autoplay\n",
                SDL_GetError());
    sumac_end_internal();
    return window;
}

void window_close(void) {
    sumac_begin_internal();
    if (window) SDL_DestroyWindow(window);
    SDL_Quit();
    sumac_end_internal();
}

unsigned window_keys(void) {
    unsigned keys = 0;
    sumac_begin_internal();
    for (SDL_Event event; SDL_PollEvent(&event);) {
        if (event.type == SDL_QUIT) keys |= KEY_QUIT;
        for (size_t i = 0; event.type == SDL_KEYDOWN && i < LENGTH(bindings); i++)
            if (event.key.keysym.scancode == bindings[i].code) keys |= bindings[i].key;
    }
    sumac_end_internal();
    const Uint8 *is_down = SDL_GetKeyboardState(NULL);
    for (size_t i = 0; i < LENGTH(bindings); i++)
        if (is_down[bindings[i].code]) keys |= bindings[i].key;
    return keys;
}

static void wait_for_next_frame(void) {
    static Uint64 due;
    Uint64 second = SDL_GetPerformanceFrequency(), now = SDL_GetPerformanceCounter();
    due += second / FRAMES_PER_SECOND;
    if (due > now)
        SDL_Delay((Uint32)((due - now) * 1000 / second));
    else
        due = now;
}

void window_show(SDL_Surface *canvas) {
    sumac_begin_internal();
    SDL_Surface *screen = SDL_GetWindowSurface(window);
    if (screen) {
        int scale = SDL_max(1, SDL_min(screen->w / WIDTH, screen->h / HEIGHT));
        SDL_Rect place = {(screen->w - scale * WIDTH) / 2, (screen->h - scale * HEIGHT) / 2,
                          scale * WIDTH, scale * HEIGHT};
        SDL_FillRect(screen, NULL, 0);
        SDL_BlitScaled(canvas, NULL, screen, &place);
        SDL_UpdateWindowSurface(window);
    }
    sumac_end_internal();
    wait_for_next_frame();
}
