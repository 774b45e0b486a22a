/* The ways in which C programs link their memory, and those that must not be guessed at. The
 * variables are not static, so that an optimiser keeps them whole. */
#include "truth.h"

#include <sys/queue.h>

#define NEW(pointer, count) ((pointer) = calloc(count, sizeof *(pointer)))
#define MAKE(pointer) LABEL(#pointer, NEW(pointer, 1))

typedef struct {
    long vertices[6];
} Mesh;

struct sound {
    float *samples;
    long rate[5];
};

struct entity {
    TAILQ_ENTRY(entity) link;
    Mesh *mesh;
    char state;
    double speed;
    uintptr_t handle;
};

struct header {
    long kind;
    Mesh *mesh;
};

struct monster {
    struct header header;
    long health;
    struct sound *cry;
};

struct inventory {
    long count;
    Mesh *items[];
};

struct private_state; /* cases_other.c defines it */
void start_other(void);

struct node {
    Mesh *mesh;
    long weight;
};

TAILQ_HEAD(, entity) g_entities = TAILQ_HEAD_INITIALIZER(g_entities);
struct {
    struct {
        Mesh *mesh;
    } slots[3];
    char *cursor, *buffer_end;
} g_unnamed;
Mesh **g_table, *g_as_mesh, *g_too_small, *g_shared_mesh, **g_truly_mesh;
struct sound *g_as_sound, *g_misread, *g_with_bytes;
struct header *g_header;
struct inventory *g_inventory;
struct private_state *g_private;
struct node *g_node;
struct tagged {
    int kind;
    Mesh *mesh;
} * g_tagged;
struct monster g_model;
void *g_untyped[8];
__thread Mesh *t_mesh;
__thread char t_odd_size[3] = {1};

static void *bait(const char *name) {
    void *block = calloc(1, sizeof(Mesh));
    LABEL(name, block);
    return block;
}

static void make_entities(void) {
    struct entity *entity;
    for (int i = 0; i < 3; i++) {
        MAKE(entity);
        MAKE(entity->mesh);
        TAILQ_INSERT_TAIL(&g_entities, entity, link);
    }
    memcpy(&entity->state, &(void *){bait("in padding")}, sizeof(void *));
    memcpy(&entity->speed, &(void *){bait("in a double")}, sizeof(void *));
    entity->handle = (uintptr_t)bait("in an integer");
}

/* Two blocks are each reached as two types. The second is reached by the wrong type first, and
 * read so, it contradicts a global. */
static void make_conflict(void) {
    MAKE(g_as_sound);
    g_as_mesh = (Mesh *)g_as_sound;
    MAKE(g_as_sound->samples);

    MAKE(g_shared_mesh);
    NEW(g_misread, 1)->samples = (float *)g_shared_mesh;
    *NEW(g_truly_mesh, 1) = (Mesh *)g_misread;
}

/* Blocks of one size touch, unless they are tracked. */
static void make_end_pointer(void) {
    enum { SIZE = 208 };
    char *first = calloc(1, SIZE), *second = calloc(1, SIZE);
    g_unnamed.cursor = first < second ? first : second;
    g_unnamed.buffer_end = g_unnamed.cursor + SIZE;
    LABEL("after the buffer", g_untyped[0] = first < second ? second : first);
}

int main(void) {
    static Mesh *volatile s_mesh;
    LABEL("s_mesh", s_mesh = calloc(1, sizeof(Mesh)));
    MAKE(t_mesh);
    make_entities();
    make_conflict();
    make_end_pointer();
    MAKE(g_unnamed.slots[2].mesh);
    LABEL("g_table", NEW(g_table, 128));
    for (int i = 0; i < 128; i++) MAKE(g_table[i]);
    LABEL("g_with_bytes", g_with_bytes = calloc(1, 1001));
    LABEL("g_too_small", g_too_small = calloc(1, 16));

    struct monster *monster;
    MAKE(monster);
    MAKE(monster->cry);
    g_header = &monster->header;

    Mesh **not_tagged = calloc(4, sizeof(Mesh *));
    not_tagged[2] = bait("where the kind would be");
    not_tagged[3] = bait("where a mesh would be");
    LABEL("g_tagged", g_tagged = (struct tagged *)not_tagged);

    LABEL("g_inventory", g_inventory = calloc(1, sizeof *g_inventory + 5 * sizeof(Mesh *)));
    MAKE(g_inventory->items[4]);
    MAKE(g_node);
    MAKE(g_node->mesh);
    start_other();
    return wait_for_snapshot();
}
