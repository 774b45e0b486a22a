/* A game that knows nothing of Sumac. It prints its pid, then plays a level for each line of its
 * input and prints a digest of the last picture. Each level leaks a texture. SDL and GLFW find
 * OpenGL for themselves; with GLX the game links it. */
#include "kit/require.h"

#include <GL/gl.h>
#include <stdint.h>
#include <unistd.h>

enum { SIDE = 64, FRAMES = 20 };

#if defined(WITH_SDL)
#include <SDL.h>
#define FOUND(name) ((__typeof__(&(name)))SDL_GL_GetProcAddress(#name))
static SDL_Window *window;

static void open_window(void) {
    MUST(!SDL_Init(SDL_INIT_VIDEO));
    MUST((window = SDL_CreateWindow("game", 0, 0, SIDE, SIDE, SDL_WINDOW_OPENGL)));
    MUST(SDL_GL_CreateContext(window));
}

static void swap(void) {
    SDL_GL_SwapWindow(window);
}
#elif defined(WITH_GLFW)
#include <GLFW/glfw3.h>
#define FOUND(name) ((__typeof__(&(name)))glfwGetProcAddress(#name))
static GLFWwindow *window;

static void open_window(void) {
    MUST(glfwInit() && (window = glfwCreateWindow(SIDE, SIDE, "game", NULL, NULL)));
    glfwMakeContextCurrent(window);
}

static void swap(void) {
    glfwSwapBuffers(window);
}
#else
#include <GL/glx.h>
#define FOUND(name) name
static Display *display;
static Window window;

static void open_window(void) {
    MUST((display = XOpenDisplay(NULL)));
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, None});
    MUST(visual);
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {
        .colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    window = XCreateWindow(display, root, 0, 0, SIDE, SIDE, 0, visual->depth, InputOutput,
                           visual->visual, CWColormap, &attributes);
    XMapWindow(display, window);
    MUST(glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True)));
}

static void swap(void) {
    glXSwapBuffers(display, window);
}
#endif

static uint32_t pixels[256 * 256];

static GLuint new_texture(void) {
    GLuint name;
    FOUND(glGenTextures)(1, &name);
    FOUND(glBindTexture)(GL_TEXTURE_2D, name);
    FOUND(glTexParameteri)(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return name;
}

#define UPLOAD(side)                                                                               \
    FOUND(glTexImage2D)(GL_TEXTURE_2D, 0, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels)

static void load_lightmap(void) {
    for (size_t i = 0; i < sizeof pixels / sizeof *pixels; i++) pixels[i] = (uint32_t)rand();
    new_texture();
    UPLOAD(256); /* the leak */
}

static void draw_score(void) {
    GLuint name = new_texture();
    UPLOAD(16); /* in every frame */
    FOUND(glEnable)(GL_TEXTURE_2D);
    FOUND(glRectf)(-1, -1, 1, 1);
    FOUND(glDeleteTextures)(1, &name);
}

int main(void) {
    open_window();
    printf("%d\n", getpid());
    for (char line[64]; !fflush(stdout) && fgets(line, sizeof line, stdin);) {
        uint32_t pixel = 0;
        load_lightmap();
        for (int frame = 0; frame < FRAMES; frame++) {
            draw_score();
            FOUND(glReadPixels)(SIDE - 1, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &pixel);
            swap();
        }
        printf("%u\n", pixel);
    }
    return 0;
}
