// A game with two leaks and two things that only look like leaks. It plays a level for each line of
// standard input, and answers with a line.
#include <sumac/sumac.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#define STEP __attribute__((noinline))

namespace art {
struct Texture {
    explicit Texture(int id) {
        std::snprintf(name, sizeof name, "textures/wall_%d.png", id);
    }
    virtual ~Texture() = default;
    char name[1016] = {};
};
} // namespace art

std::map<int, art::Texture *> g_texture_cache;
art::Texture *g_newest_texture;
std::vector<char *> g_glyphs;
char *g_menu;
char *g_log;
thread_local char *t_scratch;
void *volatile g_sink;

STEP static void load_textures(int level) {
    sumac::TagScope tag("textures");
    for (int id = 4 * level; id < 4 * level + 4; id++) {
        g_newest_texture = new art::Texture(id); // GROWING_CACHE
        g_texture_cache[id] = g_newest_texture;  // CACHE_NODE
    }
}

STEP static void spawn_enemy() {
    g_sink = std::malloc(3000); // LOST_BLOCK
    g_sink = nullptr;
}

STEP static void load_font() {
    while (g_glyphs.size() < 100) g_glyphs.push_back(new char[10000]); // FILLS_ONCE
}

STEP static void reload_menu() {
    delete[] g_menu;
    g_menu = new char[500000]; // MENU
}

STEP static void extend_log(int level) {
    g_log = static_cast<char *>(std::realloc(g_log, 8 * (level + 1))); // RESIZED
}

// Stale stack frames may still hold a lost block's address, which would make it look held.
STEP static void wipe_stack() {
    char below[1 << 16];
    explicit_bzero(below, sizeof below);
}

int main() {
    t_scratch = new char[77]; // THREAD_LOCAL
    char line[64];
    for (int level = 0; std::fgets(line, sizeof line, stdin); level++) {
        line[std::strcspn(line, "\n")] = '\0';
        sumac_flag_with_label(line);
        spawn_enemy();
        load_textures(level);
        if (level) load_font();
        reload_menu();
        extend_log(level);
        wipe_stack();
        std::puts("played");
        std::fflush(stdout);
    }
}
