#include "paths.h"

#include <sumac/scratch.h>

static const SDL_Point sides[] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};

bool is_wall(const struct level *level, SDL_Point at) {
    return level->map[at.y / CELL][at.x / CELL] == '#';
}

const struct paths *paths_to(const struct world *world, enum role role) {
    struct paths *paths = memset(must(sumac_frame_alloc(sizeof *paths)), 0xff, sizeof *paths);
    size_t queue_size = ROWS * COLUMNS * sizeof(SDL_Point), count = 0;
    SDL_Point *queue = must(sumac_stack_alloc(queue_size));
    for (size_t i = 0; i < world->count; i++) {
        SDL_Point cell = {world->actors[i]->at.x / CELL, world->actors[i]->at.y / CELL};
        if (world->actors[i]->role != role || !paths->steps[cell.y][cell.x]) continue;
        paths->steps[cell.y][cell.x] = 0;
        queue[count++] = cell;
    }
    for (size_t next = 0; next < count; next++) {
        SDL_Point cell = queue[next];
        for (size_t side = 0; side < LENGTH(sides); side++) {
            int x = cell.x + sides[side].x, y = cell.y + sides[side].y;
            if (world->level->map[y][x] == '#' || paths->steps[y][x] != UINT16_MAX) continue;
            paths->steps[y][x] = paths->steps[cell.y][cell.x] + 1;
            queue[count++] = (SDL_Point){x, y};
        }
    }
    sumac_stack_free(queue, queue_size);
    return paths;
}

SDL_Point paths_next(const struct paths *paths, SDL_Point from) {
    SDL_Point cell = {from.x / CELL, from.y / CELL}, best = cell;
    for (size_t side = 0; side < LENGTH(sides); side++) {
        int x = cell.x + sides[side].x, y = cell.y + sides[side].y;
        if (paths->steps[y][x] < paths->steps[best.y][best.x]) best = (SDL_Point){x, y};
    }
    return (SDL_Point){best.x * CELL + CELL / 2, best.y * CELL + CELL / 2};
}
