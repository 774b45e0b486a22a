// shapes SHAPE BLOCKS FILE: builds a heap of that shape, and saves a snapshot of it.
#include <sumac/track.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

struct Node {
    Node *next, *other;
};

struct Knot {
    Knot *links[4];
};

struct Mesh {
    std::vector<float> points = std::vector<float>(12);
};

struct Entity {
    virtual ~Entity() = default;
    std::string name = std::string(24, 'e');
    std::unique_ptr<Mesh> mesh = std::make_unique<Mesh>();
};

struct World {
    std::map<size_t, std::unique_ptr<Entity>> entities;
};

World *g_world;
Node *g_head, *g_tail;
Knot *g_knot, *g_other_knot;

namespace {

// With `g_tail`, no node of a doubly linked list owns another, and both globals share them all.
void make_list(size_t blocks, bool is_double) {
    for (size_t i = 0; i < blocks; i++) {
        g_head = new Node{g_head, nullptr};
        if (is_double && g_head->next) g_head->next->other = g_head;
        if (is_double && !g_tail) g_tail = g_head;
    }
}

// The second pointer of each node skips one node.
void make_ladder(size_t blocks) {
    for (size_t i = 0; i < blocks; i++) g_head = new Node{g_head, g_head ? g_head->next : nullptr};
}

// No pointer leads to a neighbour in memory, so every step misses the cache. Two globals share it
// all.
void make_tangle(size_t blocks) {
    std::vector<Knot *> knots(blocks);
    std::mt19937_64 chance(1); // NOLINT(cert-msc51-cpp): every run has the same graph
    for (Knot *&knot : knots) knot = new Knot;
    for (Knot *knot : knots)
        for (Knot *&link : knot->links) link = knots[chance() % blocks];
    g_knot = knots.front();
    g_other_knot = knots.back();
}

void make_world(size_t blocks) {
    enum { BLOCKS_OF_AN_ENTITY = 5 };
    g_world = new World;
    for (size_t i = 0; i < blocks / BLOCKS_OF_AN_ENTITY; i++)
        g_world->entities[i] = std::make_unique<Entity>();
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    std::string shape = argv[1];
    size_t blocks = strtoul(argv[2], nullptr, 10);
    if (shape == "list" || shape == "double")
        make_list(blocks, shape == "double");
    else if (shape == "ladder")
        make_ladder(blocks);
    else if (shape == "tangle")
        make_tangle(blocks);
    else if (shape == "world")
        make_world(blocks);
    else
        return 2;
    return sumac_write_snapshot(argv[3], SUMAC_SNAPSHOT_UNTRACKED) != 0;
}
