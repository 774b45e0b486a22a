/* borrower WHAT TIMES uses one of the system's libraries that many times, rightly or not. It loads
 * them itself, as SDL does, so that it needs no headers. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef void *function(const void *, const void *, const void *);

static void *library;
void *kept[100];

static void *call(const char *name, const void *first, const void *second, const void *third) {
    function *found = (function *)dlsym(library, name);
    if (!found) abort();
    return found(first, second, third);
}

/* fontconfig links a pattern to its contents by an offset. */
static void use_fontconfig(int turn, int keeps) {
    library = dlopen("libfontconfig.so.1", RTLD_NOW);
    call("FcInit", 0, 0, 0);
    void *pattern = call("FcNameParse", "serif:charset=41-5a 100-2ff", 0, 0);
    if (keeps) kept[turn] = pattern;
}

/* libasound's globals hold a tree of many blocks, which nothing frees as it is unloaded. */
static void use_alsa(int leaks) {
    void *made;
    library = dlopen("libasound.so.2", RTLD_NOW);
    call("snd_config_update", 0, 0, 0);
    if (leaks) call("snd_pcm_hw_params_malloc", &made, 0, 0);
    dlclose(library);
}

static void use_dbus(void) {
    library = dlopen("libdbus-1.so.3", RTLD_NOW);
    call("dbus_address_escape_value", "a path", 0, 0);
}

/* SDL is not known to leak, so one block of its own is the game's. */
static void use_sdl(void) {
    library = dlopen("libSDL2-2.0.so.0", RTLD_NOW);
    call("SDL_CreateMutex", 0, 0, 0);
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    const char *what = arguments[1];
    for (int turn = 0; turn < strtol(arguments[2], NULL, 10); turn++) {
        if (strstr(what, "fontconfig")) use_fontconfig(turn, !strstr(what, "lose"));
        if (strstr(what, "alsa")) use_alsa(!!strstr(what, "lose"));
        if (strstr(what, "dbus")) use_dbus();
        if (strstr(what, "sdl")) use_sdl();
    }
    return 0;
}
