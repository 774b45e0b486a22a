#include "game.h"

#include "debug_ui.h"
#include "effects.h"
#include "platform/budgets.h"
#include "rules.h"
#include "view.h"

#include <sumac/ref.h>
#include <sumac/router.h>

enum { PAUSE_FRAMES = 80, COLLECTION_FRAMES = 120, HOUSEKEEPING_NS = 200000 };

static struct {
    struct game_options options;
    const struct menu *menu; /* persistent */
    struct world *world;     /* the collector's only root; NULL in the menu */
    enum outcome outcome;
    int choice, pause, best_score;
    unsigned frame, keys_before;
} game;

/* The old world and all in it die at the end of the frame. Its level's heap follows, and so do
 * the actors' sprites, unless the new scene has them too. */
static void set_world(struct world *world) {
    if (game.world) game.best_score = SDL_max(game.best_score, game.world->score);
    sumac_gc_remove_root(game.world);
    sumac_gc_add_root(world);
    sumac_gc_request();
    game.world = world;
    game.outcome = PLAYING;
    effects_reset(world ? world->level->heap : NULL);
}

static bool enter_menu(void) {
    game.menu = content_enter("common", "title.menu");
    sumac_asset_set_persistent(content, sumac_scene_current(content), true);
    set_world(NULL);
    sumac_assets_release_unused(content); /* a level that was preloaded and not reached */
    return game.menu;
}

static void enter_level(int number, int score) {
    const struct menu_entry *entry = &game.menu->entries[number];
    const struct level *level = content_enter(entry->bundle, entry->key);
    if (!level) {
        enter_menu();
        return;
    }
    set_world(world_create(sumac_scene_current(content)));
    game.world->score = score;
    game.choice = number;
    show_banner(level->title);
    if (number + 1 < game.menu->count) content_preload(entry[1].bundle, entry[1].key);
}

/* False if the player chose to quit. */
static bool step_menu(unsigned pressed) {
    int choices = game.menu->count + 1;
    game.choice += !!(pressed & KEY_DOWN) - !!(pressed & KEY_UP);
    game.choice = (game.choice + choices) % choices;
    if (!(pressed & KEY_ENTER)) return true;
    if (game.choice == game.menu->count) return false;
    enter_level(game.choice, 0);
    return true;
}

static void step_level(unsigned keys) {
    bool is_last = game.choice + 1 == game.menu->count;
    if (game.outcome == PLAYING) {
        game.outcome = rules_step(game.world, keys);
        if (game.outcome == PLAYING) return;
        show_banner(game.outcome == LOST ? "YOUR FIRE IS OUT" : is_last ? "YOU WIN!" : "WELL DONE");
        printf("%s: %s in frame %u, score %d\n", game.world->level->title,
               game.outcome == WON ? "won" : "lost", game.frame, game.world->score);
        game.pause = PAUSE_FRAMES;
    } else if (!--game.pause) {
        if (game.outcome == WON && !is_last)
            enter_level(game.choice + 1, game.world->score);
        else
            enter_menu();
    }
}

bool game_frame(unsigned keys) {
    unsigned pressed = keys & ~game.keys_before;
    game.keys_before = keys;
    debug_ui_keys(pressed, game.world, game.options.dump_path);
    if (keys & KEY_QUIT || (!game.world && !step_menu(pressed))) return false;
    if (game.world && pressed & KEY_ESCAPE) enter_menu();
    if (game.world) step_level(keys);

    if (game.world)
        view_world(game.world);
    else
        view_menu(game.menu, game.choice, game.best_score);
    debug_ui_draw(game.world);

    if (++game.frame % COLLECTION_FRAMES == 0) sumac_gc_request();
    sumac_end_frame(HOUSEKEEPING_NS);
    return true;
}

unsigned game_autoplay_keys(void) {
    static const unsigned in_menu[] = {KEY_FLAG, KEY_ENTER, KEY_DUMP, KEY_QUIT};
    static size_t frames_in_menu;
    if (game.world) return rules_suggest_keys(game.world);
    return ++frames_in_menu % 30 ? 0 : in_menu[(frames_in_menu / 30 - 1) % LENGTH(in_menu)];
}

bool game_open(const struct game_options *options) {
    game.options = *options;
    struct sumac_gc_config config;
    sumac_gc_get_config(&config, sizeof config);
    config.interval_ns = SUMAC_GC_UNLIMITED; /* the game counts frames instead */
    config.sweep_budget_ns = options->must_repeat ? SUMAC_GC_UNLIMITED : 500000;
    sumac_gc_set_config(&config, sizeof config);
    budgets_open();
    actors_define_classes();
    content_open(options->data, options->must_repeat ? 0 : 1);
    return enter_menu();
}

void game_close(void) {
    effects_reset(NULL);
    sumac_pool_drain();
    sumac_gc_shutdown();
    sumac_assets_destroy(content);
    sumac_memory_quit();
}
