// A tiny game with two leaks, for tools/demo. It knows nothing of Sumac.
// Each line of its input names a level to play.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Monster {
    explicit Monster(const char *kind) : name(strdup(kind)) {}
    ~Monster() {
        free(name);
    }
    char *name;
    int health = 30;
};

struct Level {
    explicit Level(const char *title) {
        banner = new char[256];
        snprintf(banner, 256, "You enter the %s", title);
        for (const char *kind : {"rat", "bat", "ghoul"}) monsters.push_back(new Monster(kind));
    }
    // The first leak: this forgets the banner.
    ~Level() {
        for (Monster *monster : monsters) delete monster;
    }
    char *banner;
    std::vector<Monster *> monsters;
};

static void play(const char *title) {
    Level level(title);
    const char *victim = level.monsters.back()->name;
    level.monsters.pop_back(); // The second leak: nothing deletes the monster now.
    printf("%s, slay a %s and leave.\n", level.banner, victim);
}

int main() {
    char title[100];
    setvbuf(stdout, nullptr, _IOLBF, 0);
    while (scanf(" %99[^\n]", title) == 1) play(title);
}
