#include "content.h"

#include "platform/budgets.h"
#include "platform/canvas.h"

#include <errno.h>
#include <limits.h>

enum { SPRITE_SIZE = 8, MOST_LINES = ROWS + 2, LINE_SIZE = 128 };

sumac_assets *content;

struct text {
    char lines[MOST_LINES][LINE_SIZE];
    int count;
};

/* Reads the lines that are not blank, without their ends. */
static bool read_text(sumac_load *load, struct text *text) {
    char path[PATH_MAX], line[LINE_SIZE];
    snprintf(path, sizeof path, "%s/%s", sumac_load_location(load), sumac_load_key(load));
    FILE *file = fopen(path, "re");
    if (!file) {
        sumac_load_fail(load, "cannot read %s: %s", path, strerror(errno));
        return false;
    }
    *text = (struct text){0};
    while (text->count < MOST_LINES && fgets(line, sizeof line, file)) {
        size_t start = strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3, end = strlen(line);
        while (end > start && SDL_isspace(line[end - 1])) end--;
        if (end > start) memcpy(text->lines[text->count++], line + start, end - start);
    }
    fclose(file);
    return true;
}

static void *new_data(sumac_load *load, size_t size) {
    sumac_load_set_data(load, must(calloc(1, size)));
    return sumac_load_data(load);
}

static void unload_plain(void *data, void *context) {
    (void)context;
    free(data);
}

/* A sprite is eight lines of eight letters, each a colour or '.' for none. */
struct sprite {
    Uint32 pixels[TILE][TILE];
    bool has_holes;
    SDL_Texture *texture;
};

static Uint32 colour_of(char letter) {
    static const Uint32 palette[128] = {
        ['k'] = BLACK,      ['w'] = WHITE,      ['s'] = GREY,       ['y'] = YELLOW,
        ['o'] = ORANGE,     ['r'] = RED,        ['f'] = 0xfff2c49b, ['b'] = 0xff3c64c8,
        ['n'] = 0xff7a4a2a, ['p'] = 0xffa860d0, ['c'] = 0xff58d0e0, ['g'] = 0xff3c9a48,
        ['l'] = 0xff84cc5c, ['e'] = 0xff286238, ['d'] = 0xff1a3c2a, ['t'] = 0xff54546c,
        ['u'] = 0xff2a2436,
    };
    return palette[letter & 127];
}

static void read_sprite(sumac_load *load, void *context) {
    (void)context;
    struct text text;
    if (!read_text(load, &text)) return;
    struct sprite *sprite = new_data(load, sizeof *sprite);
    for (int y = 0; y < TILE; y++) {
        for (int x = 0; x < TILE; x++) {
            char letter = text.lines[y * SPRITE_SIZE / TILE][x * SPRITE_SIZE / TILE];
            sprite->pixels[y][x] = colour_of(letter);
            sprite->has_holes |= letter == '.';
            if (!colour_of(letter) && letter != '.')
                sumac_load_fail(load, "row %d is not 8 colours", y * SPRITE_SIZE / TILE + 1);
        }
    }
}

static void finish_sprite(sumac_load *load, void *context) {
    (void)context;
    struct sprite *sprite = sumac_load_data(load);
    sprite->texture = SDL_CreateTexture(renderer, SDL_PIXELFORMAT_ARGB8888,
                                        SDL_TEXTUREACCESS_STREAMING, TILE, TILE);
    if (!sprite->texture ||
        SDL_UpdateTexture(sprite->texture, NULL, sprite->pixels, sizeof *sprite->pixels))
        sumac_load_fail(load, "%s", SDL_GetError());
    else if (sprite->has_holes)
        SDL_SetTextureBlendMode(sprite->texture, SDL_BLENDMODE_BLEND);
}

static void unload_sprite(void *data, void *context) {
    struct sprite *sprite = data;
    if (sprite->texture) SDL_DestroyTexture(sprite->texture);
    unload_plain(sprite, context);
}

SDL_Texture *texture_of(sumac_asset sprite) {
    const struct sprite *data = sumac_asset_data(content, sprite);
    return data ? data->texture : NULL;
}

static bool read_map(sumac_load *load, struct level *level, const struct text *text) {
    int heroes = 0, doors = 0;
    for (int row = 0; row < ROWS; row++) {
        const char *line = text->lines[2 + row];
        bool is_edge = row == 0 || row == ROWS - 1;
        if (strlen(line) != COLUMNS || strspn(line, is_edge ? "#" : "#.@*eND") != COLUMNS ||
            line[0] != '#' || line[COLUMNS - 1] != '#') {
            sumac_load_fail(load, "row %d of the map is not %d of #.@*eND with # at the edges",
                            row + 1, COLUMNS);
            return false;
        }
        memcpy(level->map[row], line, COLUMNS);
        for (; *line; line++) heroes += *line == '@', doors += *line == 'D';
    }
    if (heroes != 1 || doors != 1) sumac_load_fail(load, "the map needs one @ and one D");
    return heroes == 1 && doors == 1;
}

/* A level is a title; its floor, wall and enemy sprites and the enemies' speed; and a map. */
static void read_level(sumac_load *load, void *context) {
    static const char *const common[ROLES] = {[HERO] = "hero.sprite",
                                              [EMBER] = "ember.sprite",
                                              [DOOR] = "door.sprite",
                                              [NEST] = "nest.sprite",
                                              [SPARK] = "spark.sprite"};
    (void)context;
    struct text text;
    if (!read_text(load, &text)) return;
    sumac_heap *heap = must(sumac_heap_create(sumac_load_key(load)));
    struct level *level = must(sumac_heap_calloc(heap, 1, sizeof *level));
    level->heap = heap;
    sumac_load_set_data(load, level);
    char own[HERO][NAME_SIZE], speed[4] = "";
    SDL_strlcpy(level->title, text.lines[0], sizeof level->title);
    sscanf(text.lines[1], "%31s %31s %31s %3s", own[FLOOR], own[WALL], own[ENEMY], speed);
    level->enemy_speed = SDL_atoi(speed);
    if (level->enemy_speed < 1 || level->enemy_speed > 64) {
        sumac_load_fail(load, "the second line is not three sprites and a speed from 1 to 64");
        return;
    }
    if (!read_map(load, level, &text)) return;
    for (int role = 0; role < ROLES; role++)
        sumac_load_require(load, role < HERO ? NULL : "common",
                           role < HERO ? own[role] : common[role]);
}

static void finish_level(sumac_load *load, void *context) {
    (void)context;
    struct level *level = sumac_load_data(load);
    for (int role = 0; role < ROLES; role++)
        level->sprites[role] = sumac_load_dependency(load, role);
}

static void unload_level(void *data, void *context) {
    (void)context;
    sumac_heap_destroy(((struct level *)data)->heap);
}

/* The menu has a line for each level: its bundle, its key and its title. */
static void read_menu(sumac_load *load, void *context) {
    (void)context;
    struct text text;
    if (!read_text(load, &text)) return;
    struct menu *menu = new_data(load, sizeof *menu);
    if (!text.count || text.count > MOST_LEVELS)
        sumac_load_fail(load, "it needs from 1 to %d levels", MOST_LEVELS);
    for (; menu->count < SDL_min(text.count, MOST_LEVELS); menu->count++) {
        struct menu_entry *entry = &menu->entries[menu->count];
        if (sscanf(text.lines[menu->count], "%31s %31s %31[^\n]", entry->bundle, entry->key,
                   entry->title) != 3)
            sumac_load_fail(load, "level %d is not a bundle, a key and a title", menu->count + 1);
    }
    sumac_load_require(load, NULL, "logo.sprite");
}

static void finish_menu(sumac_load *load, void *context) {
    (void)context;
    ((struct menu *)sumac_load_data(load))->logo = sumac_load_dependency(load, 0);
}

static void add_loader(const char *suffix, struct sumac_loader loader) {
    if (!sumac_assets_add_loader(content, suffix, &loader, sizeof loader)) must(NULL);
}

void content_open(const char *directory, unsigned reader_threads) {
    static const char *const bundles[] = {"common", "forest", "cave"};
    content = must(sumac_assets_create(reader_threads));
    add_loader(".sprite", (struct sumac_loader){read_sprite, finish_sprite, unload_sprite, NULL});
    add_loader(".level", (struct sumac_loader){read_level, finish_level, unload_level, NULL});
    add_loader(".menu", (struct sumac_loader){read_menu, finish_menu, unload_plain, NULL});
    for (size_t i = 0; i < LENGTH(bundles); i++) {
        char location[PATH_MAX];
        snprintf(location, sizeof location, "%s/%s", directory, bundles[i]);
        if (!sumac_bundle_add(content, bundles[i], location)) must(NULL);
    }
}

const void *content_enter(const char *bundle, const char *key) {
    sumac_tag outer = budget_begin(FOR_CONTENT);
    sumac_asset scene = sumac_asset_load(content, bundle, key);
    sumac_set_tag(outer);
    if (!sumac_scene_switch(content, scene, true))
        fprintf(stderr, "ember: %s: %s\n", key, sumac_asset_error(content, scene));
    sumac_asset_release(content, scene);
    return sumac_asset_data(content, scene);
}

/* A load keeps the tag of its request, on whichever thread it is read. */
void content_preload(const char *bundle, const char *key) {
    sumac_tag outer = budget_begin(FOR_CONTENT);
    sumac_asset_preload(content, bundle, key);
    sumac_set_tag(outer);
}
