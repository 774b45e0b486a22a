/* Ember: a small game that uses every part of Sumac. Gather the embers, then leave by the door. The
 * arrows or WASD move, Space fires, and Escape goes back to the menu. F3 shows the memory overlay,
 * F5 flags, F6 dumps to leaks.txt, and F7 prints the budgets and why each asset is alive.
 *
 *     content.c            assets, bundles, scenes, and a heap for each level
 *     platform/budgets.c   tags and budgets
 *     label.c, effects.c   autoreleased textures, and a weak reference
 *     actors.c, rules.c    the collector: classes, inheritance, pending-kill and a weak handle
 *     paths.c, view.c      frame and stack memory
 *     game.c               sumac_end_frame, preloading and a persistent scene
 *     debug_ui.c           the keys that flag and dump, and the overlay
 *
 * A replay allocates exactly as the recorded game did, so `--break NUMBER` finds the same block.
 * Three things make sure of that:
 *
 * - The rules use only integers and the frame count.
 * - While the game records or replays, it has no reader threads and no time budget for destruction.
 * - The window, the keyboard and the recording allocate between sumac_begin_internal and
 *   sumac_end_internal, which takes no allocation numbers. Outside X11 a graphics driver's threads
 *   may allocate too, so take the dump from a headless replay there.
 *
 * A recording is text. Each line has a number of frames and the keys that are down during them, as
 * in `30 right fire`. */
#include "effects.h"
#include "game.h"
#include "platform/canvas.h"
#include "platform/replay.h"
#include "platform/window.h"

#include <getopt.h>

static const char usage[] =
    "usage: ember [OPTION]...\n"
    "  --record FILE      save the keys of this game\n"
    "  --replay FILE      take the keys from a recording\n"
    "  --autoplay         let the game flag, play every level, dump and quit by itself\n"
    "  --headless         no window and no waiting; needs --replay or --autoplay\n"
    "  --leak             plant a texture leak\n"
    "  --dump FILE        where F6 dumps (default: leaks.txt)\n"
    "  --screenshot FILE  save the last frame as a BMP\n"
    "  --data DIRECTORY   the levels and sprites\n";

static struct {
    struct game_options game;
    const char *record, *replay, *screenshot;
    bool autoplay, headless, help;
} options = {.game = {.data = EMBER_DATA, .dump_path = "leaks.txt"}};

static bool parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"record", required_argument, NULL, 'r'}, {"replay", required_argument, NULL, 'p'},
        {"autoplay", no_argument, NULL, 'a'},     {"headless", no_argument, NULL, 'H'},
        {"leak", no_argument, NULL, 'l'},         {"dump", required_argument, NULL, 'd'},
        {"data", required_argument, NULL, 'D'},   {"screenshot", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == '?') return false;
        if (option == 'r') options.record = optarg;
        if (option == 'p') options.replay = optarg;
        if (option == 's') options.screenshot = optarg;
        if (option == 'd') options.game.dump_path = optarg;
        if (option == 'D') options.game.data = optarg;
        options.autoplay |= option == 'a';
        options.headless |= option == 'H';
        options.help |= option == 'h';
        effects_leak |= option == 'l';
    }
    options.game.must_repeat = options.record || options.replay || options.autoplay;
    int other_players = (options.replay != NULL) + options.autoplay;
    return optind == argc && other_players <= 1 && (other_players || !options.headless);
}

static unsigned next_keys(void) {
    unsigned keys = options.headless ? 0 : window_keys();
    if (options.replay) keys = (keys & KEY_QUIT) | replay_keys();
    if (options.autoplay) keys = (keys & (KEY_QUIT | KEY_OVERLAY)) | game_autoplay_keys();
    recording_add(keys);
    return keys;
}

static bool play(void) {
    if (options.record && !recording_open(options.record)) return false;
    while (game_frame(next_keys()))
        if (!options.headless) window_show(canvas);
    bool is_saved = !options.screenshot || !SDL_SaveBMP(canvas, options.screenshot);
    if (!is_saved) fprintf(stderr, "ember: no screenshot: %s\n", SDL_GetError());
    return recording_close() && is_saved;
}

int main(int argc, char **argv) {
    static char output_buffer[BUFSIZ]; /* otherwise the first message would allocate one */
    setvbuf(stdout, output_buffer, _IOLBF, sizeof output_buffer);
    if (!parse_options(argc, argv) || options.help) {
        fputs(usage, options.help ? stdout : stderr);
        return options.help ? 0 : 2;
    }
    if (options.replay && !replay_open(options.replay)) return 1;

    canvas_open();
    bool went_well = game_open(&options.game) && (options.headless || window_open()) && play();
    game_close();
    canvas_close();
    window_close();
    return went_well ? 0 : 1;
}
