/* The game's files, in Sumac's asset cache. Each directory of data/ is a bundle. The menu and each
 * level are scenes, whose dependencies are their sprites. */
#pragma once

#include "platform/base.h"

#include <sumac/assets.h>
#include <sumac/heaps.h>

enum role { FLOOR, WALL, ENEMY, HERO, EMBER, DOOR, NEST, SPARK, ROLES };

enum { NAME_SIZE = 32, MOST_LEVELS = 6 };

/* A level is in a heap of its own, with its list of actors and its effects. Unloading the level
 * destroys the heap. Textures belong to SDL and actors to the collector, so those are not in it. */
struct level {
    sumac_heap *heap;
    char title[NAME_SIZE];
    int enemy_speed;
    char map[ROWS][COLUMNS];
    sumac_asset sprites[ROLES];
};

struct menu {
    struct menu_entry {
        char bundle[NAME_SIZE], key[NAME_SIZE], title[NAME_SIZE];
    } entries[MOST_LEVELS];
    int count;
    sumac_asset logo;
};

extern sumac_assets *content;

void content_open(const char *directory, unsigned reader_threads);

/* Loads a scene and switches to it. Returns its data, or says why not and returns NULL. */
const void *content_enter(const char *bundle, const char *key);

/* Starts to load a scene, which stays until the game enters it or goes back to the menu. */
void content_preload(const char *bundle, const char *key);

/* NULL once the sprite is gone. */
SDL_Texture *texture_of(sumac_asset sprite);
