#include "actors.h"

#include "platform/budgets.h"

static const sumac_gc_class *actor_class, *hunter_class, *world_class;

static const struct sumac_gc_field hunter_fields[] = {
    SUMAC_GC_REF(struct hunter, target),
    SUMAC_GC_END,
};

static const struct sumac_gc_field world_fields[] = {
    SUMAC_GC_REF(struct world, hero),
    SUMAC_GC_REF(struct world, door),
    SUMAC_GC_ARRAY(struct world, actors, count, NULL),
    SUMAC_GC_END,
};

static void finish_actor(void *object) {
    sumac_asset_release(content, ((struct actor *)object)->sprite);
}

/* At the level `full`, a pointer that is left would be reported when the heap is destroyed. */
static void finish_world(void *object) {
    struct world *world = object;
    free(world->actors);
    sumac_asset_release(content, world->scene);
    *world = (struct world){0};
}

static const sumac_gc_class *define(struct sumac_gc_class_info info) {
    return must((void *)sumac_gc_define_class(&info, sizeof info));
}

void actors_define_classes(void) {
    actor_class = define((struct sumac_gc_class_info){
        .name = "actor", .size = sizeof(struct actor), .finish_destroy = finish_actor});
    hunter_class = define((struct sumac_gc_class_info){.name = "hunter",
                                                       .size = sizeof(struct hunter),
                                                       .parent = actor_class,
                                                       .fields = hunter_fields});
    world_class = define((struct sumac_gc_class_info){.name = "world",
                                                      .size = sizeof(struct world),
                                                      .fields = world_fields,
                                                      .finish_destroy = finish_world});
}

struct actor *world_spawn(struct world *world, enum role role, SDL_Point at) {
    static const int health[ROLES] = {[HERO] = 5, [ENEMY] = 2, [NEST] = 10};
    sumac_tag outer = budget_begin(FOR_ACTORS);
    struct actor *actor =
        must(sumac_gc_new(role == ENEMY || role == SPARK ? hunter_class : actor_class));
    *actor = (struct actor){role, at, world->level->sprites[role], health[role], 0};
    sumac_asset_retain(content, actor->sprite);
    if (world->count == world->capacity) {
        world->capacity = 2 * world->capacity; /* a resized block stays in its heap */
        world->actors = must(reallocarray(world->actors, world->capacity, sizeof *world->actors));
    }
    sumac_set_tag(outer);
    return world->actors[world->count++] = actor;
}

struct world *world_create(sumac_asset scene) {
    const struct level *level = sumac_asset_data(content, scene);
    sumac_asset_retain(content, scene);
    sumac_tag outer = budget_begin(FOR_ACTORS);
    struct world *world = must(sumac_gc_new(world_class));
    *world = (struct world){.scene = scene, .level = level, .capacity = 16};
    world->actors = must(sumac_heap_calloc(level->heap, world->capacity, sizeof *world->actors));
    sumac_set_tag(outer);
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            SDL_Point at = {column * CELL + CELL / 2, row * CELL + CELL / 2};
            char mark = level->map[row][column];
            if (mark == '@') world->hero = world_spawn(world, HERO, at);
            if (mark == 'D') world->door = world_spawn(world, DOOR, at);
            if (mark == 'e') world_spawn(world, ENEMY, at);
            if (mark == 'N') world_spawn(world, NEST, at);
            if (mark == '*') world_spawn(world, EMBER, at), world->embers_left++;
        }
    }
    return world;
}

void world_tidy(struct world *world) {
    size_t kept = 0;
    for (size_t i = 0; i < world->count; i++)
        if (sumac_gc_is_valid(world->actors[i])) world->actors[kept++] = world->actors[i];
    world->count = kept;
}
