// Inheritance, smart pointers and the words of containers that own nothing.
#include "truth.h"

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#define MAKE(pointer) LABEL(#pointer, make(pointer))

template <class T>
static T *make(T *&pointer) {
    return pointer = new T();
}

struct Mesh {
    long vertices[6];
};

struct Actor {
    virtual ~Actor() = default;
    Mesh *shadow = nullptr;
};
struct Body : virtual Actor {
    Mesh *hull = nullptr;
};
struct Voice : virtual Actor {
    Mesh *mouth = nullptr;
};
struct Drawn {
    virtual void draw() {}
    Mesh *skin = nullptr;
};
struct Player : Drawn, Body, Voice {
    Mesh *hat = nullptr;
};
struct Turret {
    Drawn base;
    Mesh *barrel = nullptr;
};

namespace game {
template <class T, unsigned long N>
struct Pool {
    virtual ~Pool() = default;
    T *spare = nullptr;
};

struct Entity {
    Mesh *mesh = nullptr;
    std::string name;
};

struct Queue {
    std::list<Mesh> waiting;
};

struct Roster : std::vector<Mesh *> {};

struct World {
    std::vector<Entity> entities;
    struct {
        Mesh *front, *back;
    } buffers;
    std::vector<Mesh *> shrunk;
    std::deque<Mesh *> drained;
    std::function<void()> callback;
    std::weak_ptr<Entity> expired;
    std::shared_ptr<Entity> shared;
    std::weak_ptr<Entity> watched;
    std::unique_ptr<Entity[]> counted;
    Roster roster;
    static Queue *queue;
};
Queue *World::queue;
World *g_world;
} // namespace game

using namespace game;
Voice *g_voice;
Turret *g_turret;
void *g_untyped[4];
std::vector<std::string> g_names;

static Mesh *bait(const char *name) {
    Mesh *mesh = new Mesh();
    LABEL(name, mesh);
    return mesh;
}

static void make_classes() {
    Player *player;
    MAKE(player);
    MAKE(player->shadow);
    MAKE(player->hull);
    MAKE(player->mouth);
    MAKE(player->skin);
    MAKE(player->hat);
    g_voice = player;
    MAKE(g_turret);
    MAKE(g_turret->barrel);
    Pool<const Mesh, 3> *pool;
    MAKE(pool);
    LABEL("pool->spare", pool->spare = new Mesh());
    g_untyped[0] = pool;
}

static void make_leftovers(World &world) {
    world.shrunk = {bait("kept in a vector"), bait("popped from a vector")};
    world.shrunk.pop_back();
    for (int i = 0; i < 200; i++)
        world.drained.push_back(bait(i < 70 ? "popped from a deque" : "kept in a deque"));
    world.drained.erase(world.drained.begin(), world.drained.begin() + 70);
    world.callback = [mesh = bait("captured")] { mesh->vertices[0]++; };
    auto dying = std::make_shared<Entity>();
    dying->mesh = bait("of a destroyed object");
    world.expired = dying;
}

int main() {
    make_classes();
    MAKE(g_world);
    World &world = *g_world;
    world.entities.reserve(120);
    world.entities.resize(100);
    LABEL("entities", world.entities.data());
    MAKE(world.entities[99].mesh);
    MAKE(world.buffers.back);
    world.watched = world.shared = std::make_shared<Entity>();
    LABEL("shared", world.shared.get());
    MAKE(world.shared->mesh);
    world.counted = std::make_unique<Entity[]>(3);
    LABEL("counted", world.counted.get());
    MAKE(world.counted[1].mesh);
    world.roster.push_back(bait("in the roster"));
    LABEL("roster", world.roster.data());
    MAKE(World::queue);
    LABEL("waiting", &World::queue->waiting.emplace_back());
    LABEL("name", g_names.emplace_back(40, 'x').data());
    make_leftovers(world);
    return wait_for_snapshot();
}
