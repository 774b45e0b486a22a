// A game with its own allocator, whose leaks own other blocks. It writes a snapshot after each
// level to the files that it is given.
#include <sumac/sumac.h>

#include <cstdlib>
#include <cstring>
#include <list>
#include <string>
#include <vector>

#define STEP __attribute__((noinline))

namespace {
constexpr size_t header = 16;

struct Padding {
    virtual ~Padding() = default;
};

STEP void *with_header(size_t size) {
    auto *block = static_cast<size_t *>(std::malloc(size + header)); // ALLOCATOR
    block[0] = size;
    static const Padding stale; // as an earlier block may leave it
    std::memcpy(block + 1, static_cast<const void *>(&stale), sizeof *block);
    return block + header / sizeof *block;
}

STEP void *zeroed(size_t size) {
    void *volatile block = with_header(size); // SECOND_LAYER
    return std::memset(block, 0, size);
}
} // namespace

struct Enemy {
    virtual ~Enemy() = default;
    std::string name = std::string(100, 'n');
    std::vector<int> path = std::vector<int>(500); // PATH
};

struct Bullet {
    virtual ~Bullet() = default;
};

void *g_settings[9], *g_sounds[9];
void *volatile g_sink;
std::list<Enemy *> g_enemies;

// It has many callers, but the size is its own choice.
STEP static void *load_sound() {
    return g_sink = std::calloc(1, 700); // NO_WRAPPER
}

STEP static void load_all() {
    g_settings[0] = zeroed(8), g_sounds[0] = load_sound();
    g_settings[1] = zeroed(32), g_sounds[1] = load_sound();
    g_settings[2] = zeroed(56), g_sounds[2] = load_sound();
    g_settings[3] = zeroed(80), g_sounds[3] = load_sound();
    g_settings[4] = zeroed(104), g_sounds[4] = load_sound();
    g_settings[5] = zeroed(128), g_sounds[5] = load_sound();
    g_settings[6] = zeroed(152), g_sounds[6] = load_sound();
    g_settings[7] = zeroed(176), g_sounds[7] = load_sound();
    g_settings[8] = zeroed(200), g_sounds[8] = load_sound();
}

STEP static void play() {
    for (int i = 0; i < 10; i++) {
        auto *enemy = new Enemy;                           // ENEMY
        g_enemies.push_back(enemy);                        // LIST_NODE
        g_sink = new (zeroed(sizeof(Bullet) + 64)) Bullet; // BULLET
    }
    g_sink = nullptr;
}

int main(int argc, char **argv) {
    load_all();
    for (int level = 1; level < argc; level++) {
        play();
        if (sumac_write_snapshot(argv[level], 0)) return 1;
    }
}
