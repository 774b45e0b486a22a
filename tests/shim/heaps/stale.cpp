// Leaves pointers into heaps that it destroys. test_heaps.py reads what Sumac says about them.
#include "case.h"

#include <semaphore.h>
#include <sumac/heaps.h>

struct Enemy {
    virtual ~Enemy() = default;
    long health = 0;
};

struct Camera {
    long zoom;
    long *watched;
};

Enemy *g_boss, *g_target, *g_crowd[50];
thread_local Enemy *t_picked;

// NOLINTBEGIN(clang-analyzer-*): blocks are left for a destroy to free.
namespace {

sumac_heap *level;

Enemy *spawn() {
    sumac_set_heap(level);
    auto *enemy = new Enemy; // spawned here
    sumac_set_heap(nullptr);
    return enemy;
}

void load() {
    level = sumac_heap_create("cave\033[2J");
}

void unload() {
    errno = EBADMSG;
    sumac_heap_destroy(level); // destroyed here
    MUST(errno == EBADMSG);
}

CASE(globals) {
    load();
    for (int i = 0; i < 2; i++) (i ? g_boss : g_target) = spawn();
    for (Enemy *&enemy : g_crowd) enemy = spawn();
    unload();
}

CASE(blocks) {
    load();
    Enemy *enemy = spawn();
    for (int i = 0; i < 3; i++) new Camera{1, &enemy->health}; // camera made here
    unload();
}

CASE(thread_locals) {
    static sem_t picked;
    sem_init(&picked, 0, 0);
    load();
    t_picked = spawn();
    start_thread(
        [](void *) -> void * {
            t_picked = spawn();
            sem_post(&picked);
            for (;;) pause();
        },
        nullptr);
    sem_wait(&picked);
    unload();
}

CASE(nothing_that_counts) {
    load();
    Enemy *volatile on_stack = spawn();
    auto *inside = static_cast<Camera *>(sumac_heap_alloc(level, sizeof(Camera)));
    inside->watched = &on_stack->health;
    delete new Camera{1, &on_stack->health};
    g_boss = spawn();
    delete g_boss;
    g_target = static_cast<Enemy *>(sumac_heap_alloc(sumac_heap_create("other"), 16));
    run_in_thread([](void *) -> void * { return t_picked = spawn(), nullptr; }, nullptr);
    unload();
}

template <int count>
void hold_from_many_sites() {
    new Camera{1, &spawn()->health};
    if constexpr (count > 1) hold_from_many_sites<count - 1>();
}

CASE(many_sites) {
    load();
    hold_from_many_sites<25>();
    unload();
}

CASE(every_frame_and_then_a_level) {
    for (int frame = 0; frame < 1000; frame++) {
        load();
        g_target = spawn();
        unload();
    }
    load();
    g_target = nullptr;
    g_boss = spawn();
    unload();
}

CASE(emptied_in_every_frame) {
    for (int frame = 0; frame < 1000; frame++) {
        load();
        delete spawn();
        unload();
    }
}

long *destroyed_block() {
    load();
    long *health = &spawn()->health;
    unload();
    return health;
}

CASE(write_later) {
    *destroyed_block() = 1;
}

CASE(free_later) {
    operator delete(destroyed_block() - 1);
}

} // namespace
// NOLINTEND(clang-analyzer-*)
