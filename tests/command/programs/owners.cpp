// Leaks that are easily merged or split wrongly. It writes a snapshot after each level to the files
// that it is given.
#include <sumac/sumac.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <vector>

#define STEP __attribute__((noinline))

void *volatile g_sink;
volatile size_t g_unknown = 0; // keeps the compiler from making a copy of a function for each size

template <int kind>
struct Actor {
    virtual ~Actor() = default;
    char state[56] = {};
};

STEP static void *actor_memory(size_t size) {
    return g_sink = std::calloc(1, size); // BY_CLASS
}

STEP static void *plain_memory(size_t size) {
    return g_sink = std::calloc(size, 1); // BY_SIZE
}

template <int kind>
STEP static void spawn() {
    g_sink = new (actor_memory(sizeof(Actor<kind>) + g_unknown)) Actor<kind>;
    g_sink = plain_memory(100 * size_t{kind} + g_unknown);
}

STEP static void add_label(size_t length) {
    g_sink = std::calloc(1, length); // MANY_STACKS
}

// Each depth is another stack, and asks for another size.
STEP static void lay_out(size_t depth) {
    add_label(10 + depth);
    if (depth < 19) lay_out(depth + 1);
    g_sink = nullptr;
}

struct Glyph {
    virtual ~Glyph() = default;
    char pixels[4088] = {};
};

// It owns larger objects through a container.
struct Font {
    virtual ~Font() = default;
    std::vector<Glyph *> glyphs;
};

STEP static void load_font() {
    auto *font = new Font; // FONT
    font->glyphs.reserve(3);
    for (int i = 0; i < 3; i++) font->glyphs.push_back(new Glyph);
    g_sink = font;
}

// These point to each other. Their sizes put the child first in memory in one pair or the other.
template <size_t size>
struct Node {
    void *volatile other = nullptr;
    char data[size - sizeof other] = {};
};

template <size_t parent_size, size_t child_size>
STEP static void link_pair() {
    auto *parent = new Node<parent_size>; // PARENT
    auto *child = new Node<child_size>;
    parent->other = child;
    child->other = parent;
    g_sink = parent;
}

// One stack makes three classes.
STEP static void spawn_crowd() {
    for (size_t i = 0; i < 3 + g_unknown; i++) {
        void *place = g_sink = std::calloc(1, sizeof(Actor<0>)); // MIXED
        if (i == 0) g_sink = new (place) Actor<5>;
        if (i == 1) g_sink = new (place) Actor<6>;
        if (i == 2) g_sink = new (place) Actor<7>;
    }
}

struct Link {
    Link *next;
};
Link *g_sounds, *g_textures;

STEP static void push(Link **list) {
    *list = new Link{*list}; // BY_ROOT
}

// Stale stack frames may still hold a lost block's address, which would make it look held.
STEP static void wipe_stack() {
    char below[1 << 16];
    explicit_bzero(below, sizeof below);
}

STEP static void play() {
    spawn<1>();
    spawn<2>();
    spawn<3>();
    spawn<4>();
    lay_out(g_unknown);
    load_font();
    spawn_crowd();
    push(&g_sounds);
    push(&g_textures);
    push(&g_textures);
    link_pair<1000, 3000>();
    link_pair<3000, 1000>();
    g_sink = nullptr;
}

int main(int argc, char **argv) {
    for (int level = 1; level < argc; level++) {
        play();
        wipe_stack();
        if (sumac_write_snapshot(argv[level], 0)) return 1;
    }
}
