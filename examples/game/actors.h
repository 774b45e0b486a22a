/* The world and its actors, which are the collector's objects. Actors point at each other freely,
 * and nothing frees them: sumac_gc_destroy takes one out of play. */
#pragma once

#include "content.h"

#include <sumac/gc.h>

enum { FINE = 16, CELL = TILE * FINE }; /* positions are in sixteenths of a pixel */

struct actor {
    enum role role;
    SDL_Point at;
    sumac_asset sprite; /* retained until the actor is destroyed */
    int health, timer;
};

/* Enemies and sparks. */
struct hunter {
    struct actor actor;
    struct actor *target;
    SDL_Point heading;
};

struct world {
    sumac_asset scene; /* retained until the world is destroyed, which keeps the level's heap */
    const struct level *level;
    struct actor **actors; /* in that heap */
    size_t count, capacity;
    struct actor *hero, *door;
    sumac_gc_weak aim; /* the enemy that sparks fly at */
    int frame, embers_left, reload, score;
};

void actors_define_classes(void);

struct world *world_create(sumac_asset scene);
struct actor *world_spawn(struct world *world, enum role role, SDL_Point at);

/* Drops destroyed actors from the list. */
void world_tidy(struct world *world);

static inline SDL_Point in_pixels(SDL_Point at) {
    return (SDL_Point){at.x / FINE, at.y / FINE};
}
