#include "effects.h"

#include "label.h"
#include "platform/canvas.h"

enum { BANNER_FRAMES = 90, SCORE_FRAMES = 40, BURST_FRAMES = 16 };

struct effect {
    sumac_ref ref;
    struct effect *next; /* owned */
    SDL_Point at;
    int age, life;
    Uint32 colour;
    struct label *label; /* of a score; a burst has none */
    int points;
};

bool effects_leak;

static struct label *banner;
static int banner_age;
static sumac_heap *heap;
static struct effect *effects;
static sumac_weak *last_score;

static void set_banner(struct label *label) {
    if (label) sumac_retain(&label->ref);
    if (!effects_leak) label_release(banner); /* the planted leak: the old banner is forgotten */
    banner = label;
    banner_age = 0;
}

void show_banner(const char *text) {
    set_banner(label_create(text, 3, WHITE));
}

static void destroy_effect(sumac_ref *ref) {
    struct effect *effect = SUMAC_REF_OBJECT(ref, struct effect, ref);
    label_release(effect->label);
    if (effect->next) sumac_release(&effect->next->ref);
    free(effect);
}

static struct effect *add_effect(SDL_Point at, int life) {
    struct effect *effect = must(sumac_heap_alloc(heap, sizeof *effect));
    *effect = (struct effect){.next = effects, .at = at, .life = life};
    sumac_ref_init(&effect->ref, destroy_effect);
    return effects = effect;
}

void show_burst(SDL_Point at, Uint32 colour) {
    add_effect(at, BURST_FRAMES)->colour = colour;
}

/* A score that is still on the screen is added to the new one. */
void show_score(SDL_Point at, int points) {
    struct effect *last = SUMAC_REF_OBJECT(sumac_weak_lock(last_score), struct effect, ref);
    if (last) {
        points += last->points;
        last->age = last->life;
        sumac_release(&last->ref);
    }
    struct effect *score = add_effect(at, SCORE_FRAMES);
    score->points = points;
    score->label = label_create(format("+%d", points), 1 + (last != NULL), YELLOW);
    sumac_retain(&score->label->ref);
    sumac_weak_free(last_score);
    last_score = sumac_weak_create(&score->ref);
}

static void draw_effect(const struct effect *effect) {
    static const SDL_Point rays[] = {{3, 0},  {2, 2},   {0, 3},  {-2, 2},
                                     {-3, 0}, {-2, -2}, {0, -3}, {2, -2}};
    int x = effect->at.x, y = effect->at.y + STATUS_HEIGHT, age = effect->age;
    if (effect->label) {
        draw_texture(effect->label->texture, x, y - age / 2, 1);
        return;
    }
    for (size_t i = 0; i < LENGTH(rays); i++)
        draw_box((SDL_Rect){x + rays[i].x * age / 3, y + rays[i].y * age / 3, 2, 2},
                 effect->colour);
}

void effects_draw(void) {
    for (struct effect **place = &effects, *effect; (effect = *place);) {
        if (effect->age++ < effect->life) {
            draw_effect(effect);
            place = &effect->next;
            continue;
        }
        *place = effect->next;
        effect->next = NULL;
        sumac_release(&effect->ref);
    }
    if (banner && banner_age++ < BANNER_FRAMES)
        draw_texture(banner->texture, WIDTH / 2, HEIGHT / 3, 1);
}

void effects_reset(sumac_heap *level_heap) {
    heap = level_heap;
    set_banner(NULL);
    if (effects) sumac_release(&effects->ref);
    effects = NULL;
    sumac_weak_free(last_score);
    last_score = NULL;
}
