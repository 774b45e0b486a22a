#include "debug_ui.h"

#include "platform/budgets.h"
#include "platform/canvas.h"

#include <sumac/sumac.h>

enum { NOTICE_FRAMES = 150, RECOUNT_FRAMES = 15, GRAPH_POINTS = 104, GRAPH_HEIGHT = 16 };

static bool shows_overlay;
static char notice[WIDTH / LETTER_WIDTH];
static int notice_frames;

static size_t heap_in_use(void) {
    struct sumac_heap_stats heap;
    sumac_get_heap_stats(&heap, sizeof heap);
    return heap.in_use;
}

static void announce(const char *text) {
    SDL_strlcpy(notice, text, sizeof notice);
    notice_frames = NOTICE_FRAMES;
    printf("%s (%zu bytes in use)\n", text, heap_in_use());
}

static void flag(void) {
    if (!sumac_get_tracking() && !sumac_set_tracking(SUMAC_TRACK_LEAKS))
        return announce("tracking cannot start; see standard error");
    sumac_flag_current_allocs();
    announce("flagged");
}

static void dump(const char *path) {
    if (!sumac_get_tracking()) return announce("not tracking: flag first, with F5");
    char text[sizeof notice];
    size_t count = sumac_count_unflagged_allocs();
    if (sumac_dump_unflagged_allocs(path))
        SDL_strlcpy(text, "the dump failed; see standard error", sizeof text);
    else
        snprintf(text, sizeof text, "dumped %zu unflagged blocks", count);
    announce(text);
}

static const char *describe_level(const struct world *world) {
    if (!world) return "NO LEVEL";
    struct sumac_heap_usage usage;
    sumac_heap_get_usage(world->level->heap, &usage, sizeof usage);
    return format("LEVEL       %zu BYTES", usage.in_use);
}

static void print_what_holds_what(const struct world *world) {
    sumac_asset assets[64];
    size_t count = sumac_assets_list(content, assets, LENGTH(assets));
    for (size_t i = 0; i < SDL_min(count, LENGTH(assets)); i++)
        sumac_asset_print_why(content, assets[i], stdout);
    if (world) sumac_gc_print_chain(world->hero, stdout);
    puts(describe_level(world));
    for (int i = 0; i < BUDGETS; i++) puts(budget_describe(i));
}

void debug_ui_keys(unsigned pressed, const struct world *world, const char *dump_path) {
    if (pressed & KEY_OVERLAY) shows_overlay = !shows_overlay;
    if (pressed & KEY_WHY) print_what_holds_what(world);
    if (pressed & KEY_DUMP)
        dump(dump_path);
    else if (pressed & KEY_FLAG)
        flag();
}

static void draw_graph(const size_t *history, int newest, int x, int bottom) {
    size_t least = SIZE_MAX, most = 0;
    for (int i = 0; i < GRAPH_POINTS; i++) {
        if (history[i]) least = SDL_min(least, history[i]);
        most = SDL_max(most, history[i]);
    }
    for (int i = 0; i < GRAPH_POINTS; i++) {
        size_t value = history[(newest + 1 + i) % GRAPH_POINTS];
        int height = value ? 1 + (int)((value - least) * GRAPH_HEIGHT / (most - least + 1)) : 0;
        draw_box((SDL_Rect){x + i, bottom - height, 1, height}, ORANGE);
    }
}

static void draw_overlay(const struct world *world) {
    static size_t history[GRAPH_POINTS], unflagged;
    static int frame, newest;
    if (frame++ % RECOUNT_FRAMES == 0) {
        newest = (newest + 1) % GRAPH_POINTS;
        history[newest] = heap_in_use();
        unflagged = sumac_count_unflagged_allocs();
    }
    struct sumac_gc_stats objects;
    sumac_gc_get_stats(&objects, sizeof objects);
    const char *lines[] = {
        format("HEAP        %zu KB", history[newest] >> 10),
        describe_level(world),
        budget_describe(FOR_CONTENT),
        budget_describe(FOR_ACTORS),
        budget_describe(FOR_LABELS),
        sumac_get_tracking() ? format("UNFLAGGED   %zu BLOCKS", unflagged) : "NOT TRACKING",
        format("ASSETS      %zu", sumac_assets_list(content, NULL, 0)),
        format("OBJECTS     %d, %d DYING", (int)objects.live, (int)objects.dying),
        format("COLLECTIONS %d, LAST %d US", (int)objects.collections,
               (int)(objects.last_mark_ns / 1000)),
    };
    SDL_Rect box = {WIDTH - GRAPH_POINTS - 12, STATUS_HEIGHT + 4, GRAPH_POINTS + 8,
                    8 * LENGTH(lines) + GRAPH_HEIGHT + 8};
    draw_box(box, BLACK);
    for (int i = 0; i < (int)LENGTH(lines); i++)
        draw_text(canvas, lines[i], box.x + 4, box.y + 4 + 8 * i, 1, WHITE);
    draw_graph(history, newest, box.x + 4, box.y + box.h - 3);
}

void debug_ui_draw(const struct world *world) {
    if (shows_overlay) draw_overlay(world);
    if (!notice_frames) return;
    notice_frames--;
    draw_box((SDL_Rect){0, HEIGHT - 9, WIDTH, 9}, BLACK);
    draw_centred(notice, HEIGHT - 7, 1, YELLOW);
}
