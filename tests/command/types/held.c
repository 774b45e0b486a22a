/* Textures that a scene lists, some of which a cache and a thread hold too. */
#include "truth.h"

enum { TEXTURES = 12 };

struct texture {
    struct pixels *pixels;
    long id;
};

struct pixels {
    struct texture *owner;
    char bytes[200];
};

struct scene {
    long frame;
    struct texture **textures;
};

struct {
    long ticks;
    struct scene *scene;
} g_game;

struct cache {
    struct cache *next;
    struct texture *texture;
} * g_cache;

__thread struct texture *t_bound;

static void load(void) {
    g_game.scene = calloc(1, sizeof *g_game.scene);                      // SCENE
    g_game.scene->textures = calloc(TEXTURES, sizeof(struct texture *)); // TABLE
    for (int i = 0; i < TEXTURES; i++) {
        struct texture *texture = calloc(1, sizeof *texture); // TEXTURE
        g_game.scene->textures[i] = texture;
        texture->pixels = calloc(1, sizeof *texture->pixels);
        texture->pixels->owner = texture;
        if (!i) t_bound = texture;
        if (i % 4 != 1) continue;
        struct cache *entry = calloc(1, sizeof *entry); // ENTRY
        *entry = (struct cache){g_cache, texture};
        g_cache = entry;
    }
}

int main(void) {
    load();
    struct texture *volatile in_use = g_game.scene->textures[2];
    return wait_for_snapshot() + (int)in_use->id;
}
