#include "view.h"

#include "effects.h"
#include "platform/canvas.h"

#include <sumac/scratch.h>

void view_menu(const struct menu *menu, int choice, int best_score) {
    draw_box((SDL_Rect){0, 0, WIDTH, HEIGHT}, BLACK);
    draw_texture(texture_of(menu->logo), 92, 44, 3);
    draw_text(canvas, "EMBER", 128, 32, 6, ORANGE);
    draw_centred("GATHER EVERY EMBER, THEN FIND THE DOOR", 78, 1, GREY);
    for (int i = 0; i <= menu->count; i++) {
        const char *title = i < menu->count ? menu->entries[i].title : "QUIT";
        draw_text(canvas, format("%c %s", i == choice ? '>' : ' ', title), 104, 102 + 14 * i, 2,
                  i == choice ? YELLOW : WHITE);
    }
    if (best_score) draw_centred(format("BEST SCORE %d", best_score), 200, 1, YELLOW);
    draw_centred("ARROWS: MOVE   SPACE: FIRE   ENTER: START   ESC: MENU", 214, 1, GREY);
    draw_centred("F3: MEMORY   F5: FLAG   F6: DUMP   F7: WHAT HOLDS WHAT", 224, 1, GREY);
}

static void draw_map(const struct level *level) {
    SDL_Texture *floor = texture_of(level->sprites[FLOOR]),
                *wall = texture_of(level->sprites[WALL]);
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            draw_texture(level->map[row][column] == '#' ? wall : floor, column * TILE + TILE / 2,
                         row * TILE + TILE / 2 + STATUS_HEIGHT, 1);
}

static void draw_actor(const struct world *world, const struct actor *actor) {
    SDL_Point at = in_pixels(actor->at);
    at.y += STATUS_HEIGHT;
    if (actor->role == EMBER || actor->role == ENEMY) at.y += world->frame / 12 % 2;
    if (actor->role == HERO && actor->timer / 4 % 2) return;
    draw_texture(texture_of(actor->sprite), at.x, at.y, 1);
    if (actor->role == DOOR && !world->embers_left)
        draw_box((SDL_Rect){at.x - 4, at.y - 4, 8, 12}, world->frame / 12 % 2 ? YELLOW : WHITE);
    if (actor == sumac_gc_weak_get(world->aim))
        draw_box((SDL_Rect){at.x - 1, at.y - 11, 3, 3}, RED);
}

/* What lies on the ground comes first, then the rest from back to front. */
static int depth_of(const struct actor *actor) {
    return actor->role == NEST || actor->role == DOOR ? 0 : actor->at.y;
}

static void draw_actors(const struct world *world) {
    const struct actor **order = must(sumac_frame_alloc(world->count * sizeof *order));
    for (size_t i = 0; i < world->count; i++) {
        size_t place = i;
        for (; place && depth_of(order[place - 1]) > depth_of(world->actors[i]); place--)
            order[place] = order[place - 1];
        order[place] = world->actors[i];
    }
    for (size_t i = 0; i < world->count; i++) draw_actor(world, order[i]);
}

void view_world(const struct world *world) {
    draw_map(world->level);
    draw_actors(world);
    effects_draw();
    draw_box((SDL_Rect){0, 0, WIDTH, STATUS_HEIGHT}, BLACK);
    draw_text(canvas, "LIFE", 4, 3, 2, GREY);
    for (int i = 0; i < world->hero->health; i++) draw_box((SDL_Rect){40 + 10 * i, 4, 8, 8}, RED);
    draw_text(canvas, format("EMBERS LEFT %d", world->embers_left), 108, 3, 2, ORANGE);
    draw_text(canvas, format("SCORE %4d", world->score), 238, 3, 2, WHITE);
}
