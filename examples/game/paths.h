/* Path-finding. The distances are worked out afresh each frame, in frame memory. */
#pragma once

#include "actors.h"

struct paths {
    Uint16 steps[ROWS][COLUMNS]; /* to the nearest goal */
};

/* Distances to the nearest actor that has this role. They last until the frame ends. */
const struct paths *paths_to(const struct world *world, enum role role);

/* The middle of the next cell on the way. */
SDL_Point paths_next(const struct paths *paths, SDL_Point from);

bool is_wall(const struct level *level, SDL_Point at);
