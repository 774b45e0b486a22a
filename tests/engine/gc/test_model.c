/* Random graphs through every kind of field, against a model that keeps its own copy of the edges.
 */
#include "support.h"

#include <stdatomic.h>

enum { NONE = -1, MOST_PLACES = 32 };

struct pair {
    void *first;
    int padding;
    void *second;
};

struct group {
    uint8_t count;
    void **members;
};

struct entry {
    void *key;
    struct pair value;
};

struct map {
    struct entry *entries;
    uint16_t capacity;
    unsigned used; /* a bit for each entry; the others hold rubbish */
};

struct base {
    int id;
    void *single;
    void *fixed[2];
};

struct node {
    struct base base;
    struct pair nested, pairs[2];
    void *long_array[9];
    struct group *groups;
    size_t group_count;
    struct map map;
    uintptr_t hidden; /* inverted */
    atomic_int tracers;

    /* What the pointers above point to. */
    struct group group_storage[2];
    void *member_storage[2][3];
    struct entry entry_storage[3];
};

static bool is_in_use(const void *map, size_t index) {
    return ((const struct map *)map)->used >> index & 1;
}

static void trace_hidden(void *member, sumac_gc_tracer *tracer) {
    struct node *node = (struct node *)((char *)member - offsetof(struct node, hidden));
    REQUIRE(!node->tracers++);
    node->hidden = ~(uintptr_t)sumac_gc_trace(tracer, (void *)~node->hidden);
    node->tracers--;
}

static const struct sumac_gc_field pair_fields[] = {
    SUMAC_GC_REF(struct pair, first), SUMAC_GC_REF(struct pair, second), SUMAC_GC_END};
static const struct sumac_gc_field group_fields[] = {
    SUMAC_GC_ARRAY(struct group, members, count, NULL), SUMAC_GC_END};
static const struct sumac_gc_field entry_fields[] = {
    SUMAC_GC_REF(struct entry, key), SUMAC_GC_STRUCT(struct entry, value, pair_fields),
    SUMAC_GC_END};
static const struct sumac_gc_field map_fields[] = {
    SUMAC_GC_MAP(struct map, entries, capacity, entry_fields, is_in_use), SUMAC_GC_END};
static const struct sumac_gc_field base_fields[] = {SUMAC_GC_REF(struct base, single),
                                                    SUMAC_GC_FIXED_ARRAY(struct base, fixed, NULL),
                                                    SUMAC_GC_END};
static const struct sumac_gc_field node_fields[] = {
    SUMAC_GC_STRUCT(struct node, nested, pair_fields),
    SUMAC_GC_FIXED_ARRAY(struct node, pairs, pair_fields),
    SUMAC_GC_FIXED_ARRAY(struct node, long_array, NULL),
    SUMAC_GC_ARRAY(struct node, groups, group_count, group_fields),
    SUMAC_GC_STRUCT(struct node, map, map_fields),
    SUMAC_GC_CALLBACK(struct node, hidden, trace_hidden),
    SUMAC_GC_END};

static const sumac_gc_class *base_class, *node_class;

static struct model {
    struct base *object; /* NULL once it is dead */
    sumac_gc_weak weak;
    bool is_root, is_killed;
    int distance; /* from a root, counting both ends; 0 if it is not reached */
    atomic_int frees;
    int place_count;
    void **places[MOST_PLACES]; /* NULL stands for the hidden one */
    int targets[MOST_PLACES];
} * models;
static int model_count;

static void count_free(void *object) {
    models[((struct base *)object)->id].frees++;
}

static void add_place(struct model *model, void **place) {
    if (place) *place = NULL;
    model->targets[model->place_count] = NONE;
    model->places[model->place_count++] = place;
}

static void add_pair(struct model *model, struct pair *pair) {
    add_place(model, &pair->first);
    add_place(model, &pair->second);
}

static void shape_node(struct model *model, struct node *node, uint64_t *seed) {
    memset(node->member_storage, 0x11, sizeof node->member_storage);
    memset(node->entry_storage, 0x11, sizeof node->entry_storage);
    add_pair(model, &node->nested);
    for (int i = 0; i < 2; i++) add_pair(model, &node->pairs[i]);
    for (int i = 0; i < 9; i += 8) add_place(model, &node->long_array[i]);
    node->group_count = below(seed, 3);
    node->groups = node->group_count ? node->group_storage : NULL;
    for (size_t i = 0; i < node->group_count; i++) {
        node->group_storage[i] = (struct group){below(seed, 4), node->member_storage[i]};
        for (int j = 0; j < node->group_storage[i].count; j++)
            add_place(model, &node->member_storage[i][j]);
    }
    node->map = (struct map){node->entry_storage, 3, below(seed, 8)};
    for (size_t i = 0; i < 3; i++) {
        if (!is_in_use(&node->map, i)) continue;
        add_place(model, &node->entry_storage[i].key);
        add_pair(model, &node->entry_storage[i].value);
    }
    node->hidden = ~(uintptr_t)0;
    add_place(model, NULL);
}

static void create(uint64_t *seed) {
    struct model *model = &models[model_count];
    bool is_node = below(seed, 2);
    model->object = sumac_gc_new(is_node ? node_class : base_class);
    model->object->id = model_count++;
    model->weak = sumac_gc_weak_of(model->object);
    add_place(model, &model->object->single);
    for (int i = 0; i < 2; i++) add_place(model, &model->object->fixed[i]);
    if (is_node) shape_node(model, (struct node *)model->object, seed);
}

static void change(uint64_t *seed) {
    struct model *model = &models[below(seed, model_count)];
    if (!model->object) return;
    size_t choice = below(seed, 200), place = below(seed, model->place_count);
    if (choice < 8) {
        model->is_root = choice < 2;
        (model->is_root ? sumac_gc_add_root : sumac_gc_remove_root)(model->object);
    } else if (choice < 12) {
        model->is_killed = true;
        sumac_gc_destroy(model->object);
    } else {
        int target = (int)below(seed, model_count);
        void *object = models[target].object;
        model->targets[place] = object ? target : NONE;
        if (model->places[place])
            *model->places[place] = object;
        else
            ((struct node *)model->object)->hidden = ~(uintptr_t)object;
    }
}

static void find_distances(void) {
    for (int id = 0; id < model_count; id++)
        models[id].distance = models[id].object && models[id].is_root && !models[id].is_killed;
    for (int distance = 1, found = 1; found; distance++) {
        found = 0;
        for (struct model *model = models; model < models + model_count; model++) {
            for (int i = 0; model->distance == distance && i < model->place_count; i++) {
                int target = model->targets[i];
                if (target != NONE && models[target].is_killed) model->targets[i] = target = NONE;
                if (target == NONE || models[target].distance) continue;
                models[target].distance = distance + 1;
                found++;
            }
        }
    }
}

static void compare_fields(const struct model *model) {
    for (int i = 0; i < model->place_count; i++) {
        void *held =
            model->places[i] ? *model->places[i] : (void *)~((struct node *)model->object)->hidden;
        REQUIRE(held == (model->targets[i] == NONE ? NULL : models[model->targets[i]].object));
    }
}

static size_t collect_and_compare(uint64_t *seed) {
    find_distances();
    for (int i = 0; i < 3; i++) {
        struct model *model = &models[below(seed, model_count)];
        REQUIRE(sumac_gc_chain(model->object, NULL, 0) == (size_t)model->distance);
    }
    size_t dead = sumac_gc_collect(), live = 0;
    for (struct model *model = models; model < models + model_count; model++) {
        if (model->object && !model->distance) model->object = NULL, dead--;
        REQUIRE(sumac_gc_weak_get(model->weak) == model->object);
        if (model->object) compare_fields(model);
        REQUIRE(!model->object || !model->frees);
        live += model->object != NULL;
    }
    REQUIRE(!dead && gc_stats().live == live);
    /* Often too few steps to finish, so that the dead of several collections mix. */
    for (size_t steps = below(seed, 2 * live + 1); steps; steps--) sumac_gc_sweep(0);
    return live;
}

/* Returns the most objects that survived a collection. */
static size_t play(uint64_t seed, int batch, int rounds, unsigned threads) {
    size_t most = 0;
    models = sumac_calloc(batch * rounds, sizeof *models);
    model_count = 0;
    CONFIGURE(mark_threads, threads);
    CONFIGURE(free_in_background, seed % 2);
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < batch; i++) create(&seed);
        for (size_t i = (2 + below(&seed, 6)) * model_count; i; i--) change(&seed);
        size_t live = collect_and_compare(&seed);
        if (live > most) most = live;
    }
    sumac_gc_shutdown();
    for (int id = 0; id < model_count; id++) REQUIRE(models[id].frees == 1);
    sumac_free(models);
    return most;
}

static void set_up(void) {
    base_class = DEFINE("base", sizeof(struct base), NULL, base_fields, .free_members = count_free);
    node_class = DEFINE("node", sizeof(struct node), base_class, .fields = node_fields);
}

TestSuite(gc_model, .init = set_up);

Test(gc_model, agrees_on_many_small_graphs) {
    size_t survivors = 0;
    for (uint64_t seed = 1; seed <= scaled(60, 6); seed++) survivors += play(seed, 100, 6, 1);
    cr_assert_gt(survivors, scaled(6000, 600));
}

Test(gc_model, agrees_on_graphs_large_enough_for_several_markers) {
    int batch = (int)scaled(20000, 6000);
    for (uint64_t seed = 1; seed <= scaled(2, 1); seed++)
        cr_assert_gt(play(seed, batch, 3, 4), scaled(16384, 4096));
}
