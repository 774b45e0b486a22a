#include "rules.h"

#include "effects.h"
#include "paths.h"

#include <sumac/extend.h>

enum {
    HERO_SPEED = 24,
    SPARK_SPEED = 56,
    BODY = 5 * FINE,   /* half the width that must fit between walls */
    TOUCH = 10 * FINE, /* between the middles of actors that touch */
    AIM_RANGE = 5 * CELL,
    RELOAD_FRAMES = 18,
    SPARK_FRAMES = 30,
    SAFE_FRAMES = 75,
    NEST_FRAMES = 140,
    MOST_ACTORS = 60,
};

static int distance(SDL_Point a, SDL_Point b) {
    int across = abs(a.x - b.x), down = abs(a.y - b.y);
    return SDL_max(across, down) + SDL_min(across, down) / 2;
}

static SDL_Point towards(SDL_Point from, SDL_Point to, int speed) {
    int length = SDL_max(distance(from, to), speed);
    return (SDL_Point){(to.x - from.x) * speed / length, (to.y - from.y) * speed / length};
}

static bool fits(const struct level *level, int x, int y) {
    for (int corner = 0; corner < 4; corner++)
        if (is_wall(level,
                    (SDL_Point){x + (corner & 1 ? BODY : -BODY), y + (corner & 2 ? BODY : -BODY)}))
            return false;
    return true;
}

/* Slides along walls. */
static void walk(const struct level *level, struct actor *actor, SDL_Point step) {
    if (fits(level, actor->at.x + step.x, actor->at.y)) actor->at.x += step.x;
    if (fits(level, actor->at.x, actor->at.y + step.y)) actor->at.y += step.y;
}

static bool is_foe(const struct actor *actor) {
    return sumac_gc_is_valid(actor) && (actor->role == ENEMY || actor->role == NEST);
}

static struct actor *nearest_foe(const struct world *world, SDL_Point at, int range) {
    struct actor *nearest = NULL;
    for (size_t i = 0; i < world->count; i++) {
        struct actor *actor = world->actors[i];
        if (!is_foe(actor) || distance(actor->at, at) >= range) continue;
        nearest = actor;
        range = distance(actor->at, at);
    }
    return nearest;
}

static void reward(struct world *world, struct actor *actor, int points) {
    world->score += points;
    show_score(in_pixels(actor->at), points);
    show_burst(in_pixels(actor->at), actor->role == EMBER ? ORANGE : WHITE);
    sumac_gc_destroy(actor);
}

static void fire(struct world *world, SDL_Point step) {
    struct hunter *spark = (struct hunter *)world_spawn(world, SPARK, world->hero->at);
    spark->target = sumac_gc_weak_get(world->aim);
    spark->heading = step.x || step.y ? towards((SDL_Point){0, 0},
                                                (SDL_Point){9 * step.x, 9 * step.y}, SPARK_SPEED)
                                      : (SDL_Point){SPARK_SPEED, 0};
    world->reload = RELOAD_FRAMES;
}

static void step_hero(struct world *world, unsigned keys) {
    int across = !!(keys & KEY_RIGHT) - !!(keys & KEY_LEFT);
    int down = !!(keys & KEY_DOWN) - !!(keys & KEY_UP);
    int speed = across && down ? HERO_SPEED * 3 / 4 : HERO_SPEED;
    SDL_Point step = {across * speed, down * speed};
    walk(world->level, world->hero, step);
    if (world->hero->timer) world->hero->timer--;
    if (!sumac_gc_weak_get(world->aim) || world->frame % RELOAD_FRAMES == 0)
        world->aim = sumac_gc_weak_of(nearest_foe(world, world->hero->at, AIM_RANGE));
    if (world->reload) world->reload--;
    if (keys & KEY_FIRE && !world->reload) fire(world, step);
}

static void step_enemy(struct world *world, struct hunter *enemy, const struct paths *to_hero) {
    struct actor *self = &enemy->actor, *hero = enemy->target = world->hero;
    bool is_close = distance(self->at, hero->at) < CELL;
    SDL_Point goal = is_close ? hero->at : paths_next(to_hero, self->at);
    walk(world->level, self, towards(self->at, goal, world->level->enemy_speed));
    if (distance(self->at, hero->at) >= TOUCH || hero->timer) return;
    hero->health--;
    hero->timer = SAFE_FRAMES;
    show_burst(in_pixels(hero->at), RED);
}

/* A target that was destroyed is invalid at once, and NULL after the next collection. */
static void step_spark(struct world *world, struct hunter *spark) {
    struct actor *self = &spark->actor;
    if (sumac_gc_is_valid(spark->target))
        spark->heading = towards(self->at, spark->target->at, SPARK_SPEED);
    self->at = (SDL_Point){self->at.x + spark->heading.x, self->at.y + spark->heading.y};
    struct actor *hit = nearest_foe(world, self->at, TOUCH);
    if (hit && !--hit->health)
        reward(world, hit, hit->role == NEST ? 50 : 10);
    else if (hit)
        show_burst(in_pixels(self->at), YELLOW);
    if (hit || is_wall(world->level, self->at) || ++self->timer > SPARK_FRAMES)
        sumac_gc_destroy(self);
}

static void step_actor(struct world *world, struct actor *actor, const struct paths *to_hero) {
    if (actor->role == ENEMY) step_enemy(world, (struct hunter *)actor, to_hero);
    if (actor->role == SPARK) step_spark(world, (struct hunter *)actor);
    if (actor->role == NEST && ++actor->timer % NEST_FRAMES == 0 && world->count < MOST_ACTORS)
        world_spawn(world, ENEMY, actor->at);
    if (actor->role == EMBER && distance(actor->at, world->hero->at) < TOUCH) {
        reward(world, actor, 25);
        if (!--world->embers_left) show_banner("THE DOOR IS OPEN");
    }
}

enum outcome rules_step(struct world *world, unsigned keys) {
    step_hero(world, keys);
    const struct paths *to_hero = paths_to(world, HERO);
    for (size_t i = 0; i < world->count; i++)
        if (sumac_gc_is_valid(world->actors[i])) step_actor(world, world->actors[i], to_hero);
    world_tidy(world);
    world->frame++;
    if (world->hero->health <= 0) return LOST;
    return !world->embers_left && distance(world->hero->at, world->door->at) < TOUCH ? WON
                                                                                     : PLAYING;
}

unsigned rules_suggest_keys(const struct world *world) {
    SDL_Point at = world->hero->at;
    sumac_begin_internal(); /* a replay skips this call, so it must take no allocation number */
    SDL_Point goal = paths_next(paths_to(world, world->embers_left ? EMBER : DOOR), at);
    sumac_end_internal();
    unsigned keys = sumac_gc_weak_get(world->aim) ? KEY_FIRE : 0;
    if (abs(goal.x - at.x) >= HERO_SPEED) keys |= goal.x > at.x ? KEY_RIGHT : KEY_LEFT;
    if (abs(goal.y - at.y) >= HERO_SPEED) keys |= goal.y > at.y ? KEY_DOWN : KEY_UP;
    return keys;
}
