/* A Lua script throws sparks, SDL draws them off screen, and the tags show whose memory is whose.
 *
 *     hooks [FRAMES]
 *
 * Give it a few million frames to watch the same tags in `sumac top`. */
#include "libraries.h"

#include <SDL.h>
#include <inttypes.h>
#include <lauxlib.h>
#include <lualib.h>
#include <sumac/router.h>
#include <sumac/scratch.h>
#include <sumac/sumac.h>

enum { WIDTH = 320, HEIGHT = 240, SCRIPT_BUDGET = 100000, HOUSEKEEPING_NS = 200000 };

static const char script[] =
    "local sparks, thrown = {}, 0\n"
    "return function()\n"
    "  for _ = 1, 20 do\n"
    "    sparks[thrown % 400 + 1] = {160, 120, math.cos(thrown), math.sin(thrown)}\n"
    "    thrown = thrown + 1\n"
    "  end\n"
    "  for _, s in ipairs(sparks) do s[1], s[2] = s[1] + 5 * s[3], s[2] + 5 * s[4] end\n"
    "  return sparks\n"
    "end\n";

static void require(bool succeeded, const char *what) {
    if (succeeded) return;
    fprintf(stderr, "hooks: could not %s\n", what);
    exit(EXIT_FAILURE);
}

/* This runs inside Lua's allocator, where the collector must not be started. */
static void note_overrun(sumac_tag tag, uint64_t live_bytes, uint64_t budget, void *is_over) {
    (void)tag, (void)live_bytes, (void)budget;
    *(bool *)is_over = true;
}

static float field(lua_State *lua, int index) {
    lua_rawgeti(lua, -1, index);
    float value = (float)lua_tonumber(lua, -1);
    lua_pop(lua, 1);
    return value;
}

/* The script's step function is on top of Lua's stack. */
static void step_and_draw(lua_State *lua, SDL_Renderer *renderer) {
    lua_pushvalue(lua, -1);
    require(lua_pcall(lua, 0, 1, 0) == LUA_OK, "run the script");
    int count = (int)lua_rawlen(lua, -1);

    SDL_FPoint *points = sumac_frame_alloc(count * sizeof *points);
    require(points, "allocate the draw list");
    for (int i = 0; i < count; i++) {
        lua_rawgeti(lua, -1, i + 1);
        points[i] = (SDL_FPoint){field(lua, 1), field(lua, 2)};
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);

    SDL_SetRenderDrawColor(renderer, 0, 0, 0, SDL_ALPHA_OPAQUE);
    SDL_RenderClear(renderer);
    SDL_SetRenderDrawColor(renderer, 255, 200, 80, SDL_ALPHA_OPAQUE);
    SDL_RenderDrawPointsF(renderer, points, count);
    SDL_RenderPresent(renderer);
}

static void print_tags(const char *when) {
    printf("%-16s %10s %10s %10s\n", when, "live", "peak", "budget");
    for (sumac_tag tag = 1; sumac_tag_name(tag); tag++) {
        struct sumac_tag_stats stats;
        sumac_get_tag_stats(tag, &stats, sizeof stats);
        printf("  %-14s %10" PRIu64 " %10" PRIu64 " %10" PRIu64 "\n", sumac_tag_name(tag),
               stats.live_bytes, stats.peak_bytes, stats.budget);
    }
}

static void play(lua_State *lua, sumac_tag lua_tag, SDL_Renderer *renderer, long frames) {
    static bool is_over_budget;
    sumac_set_tag_budget(lua_tag, SCRIPT_BUDGET, note_overrun, &is_over_budget);
    long collections = 0;
    for (long frame = 0; frame < frames; frame++) {
        step_and_draw(lua, renderer);
        if (is_over_budget) {
            is_over_budget = false;
            lua_gc(lua, LUA_GCCOLLECT);
            collections++;
        }
        sumac_end_frame(HOUSEKEEPING_NS);
    }
    print_tags("playing");
    printf("Lua counts %d bytes; its budget set off %ld collections\n",
           lua_gc(lua, LUA_GCCOUNT) * 1024 + lua_gc(lua, LUA_GCCOUNTB), collections);
}

int main(int argc, char **argv) {
    char *rest = "";
    long frames = argc > 1 ? strtol(argv[1], &rest, 10) : 120;
    if (argc > 2 || *rest || frames < 1) {
        fputs("usage: hooks [FRAMES]\n", stderr);
        return 2;
    }

    sumac_allocator *heap = sumac_router_get(SUMAC_SLOT_HEAP);
    struct library_memory lua_memory = {heap, sumac_tag_named("lua")};
    require(route_sdl_memory((struct library_memory){heap, sumac_tag_named("sdl")}), "hook SDL");

    lua_State *lua = new_lua_state(&lua_memory);
    require(lua, "start Lua");
    luaL_openlibs(lua);
    require(luaL_dostring(lua, script) == LUA_OK, "load the script");
    SDL_Surface *screen = SDL_CreateRGBSurface(0, WIDTH, HEIGHT, 32, 0, 0, 0, 0);
    SDL_Renderer *renderer = screen ? SDL_CreateSoftwareRenderer(screen) : NULL;
    require(renderer, "make a renderer");

    play(lua, lua_memory.tag, renderer, frames);

    SDL_DestroyRenderer(renderer);
    SDL_FreeSurface(screen);
    SDL_Quit();
    lua_close(lua);
    sumac_memory_quit();
    print_tags("after quitting");
    return 0;
}
