/* <sumac/gc.h>. Its macros compile tables of fields into the program, which the library reads. */
#include "../../check.h"

#include <sumac/gc.h>
#include <sumac/router.h>

struct entry {
    int key;
    void *value;
};

struct actor {
    void *target;
    struct entry held;
    void *slots[2];
    void **children;
    uint16_t child_count;
    struct entry *map;
    size_t map_capacity;
    void *custom;
};

static bool entry_is_in_use(const void *map, size_t index) {
    return ((const struct actor *)map)->map[index].key != 0;
}

static void trace_custom(void *member, sumac_gc_tracer *tracer) {
    *(void **)member = sumac_gc_trace(tracer, *(void **)member);
}

static const struct sumac_gc_field entry_fields[] = {SUMAC_GC_REF(struct entry, value),
                                                     SUMAC_GC_END};
static const struct sumac_gc_field actor_fields[] = {
    SUMAC_GC_REF(struct actor, target),
    SUMAC_GC_STRUCT(struct actor, held, entry_fields),
    SUMAC_GC_FIXED_ARRAY(struct actor, slots, NULL),
    SUMAC_GC_ARRAY(struct actor, children, child_count, NULL),
    SUMAC_GC_MAP(struct actor, map, map_capacity, entry_fields, entry_is_in_use),
    SUMAC_GC_CALLBACK(struct actor, custom, trace_custom),
    SUMAC_GC_END};

static const sumac_gc_class *item_class, *actor_class, *boss_class;
static int steps; /* of destruction: each appends its own digit */

static void begin_destroy(void *object) {
    CHECK(!sumac_gc_is_valid(object));
    steps = steps * 10 + 1;
}

static bool is_ready(void *object) {
    steps = steps * 10 + 2;
    return object;
}

static void finish_destroy(void *object) {
    CHECK(object);
    steps = steps * 10 + 3;
}

static void free_members(void *object) {
    CHECK(object);
    steps = steps * 10 + 4;
}

static const sumac_gc_class *define(struct sumac_gc_class_info info) {
    const sumac_gc_class *type = sumac_gc_define_class(&info, sizeof info);
    CHECK(type);
    return type;
}

static struct sumac_gc_stats stats(void) {
    GUARDED(struct sumac_gc_stats, got);
    sumac_gc_get_stats(&got.value, sizeof got.value);
    CHECK(got.guard == GUARD);
    return got.value;
}

static size_t collect(void) {
    size_t died = sumac_gc_collect();
    CHECK(stats().dying == died && sumac_gc_sweep(SUMAC_GC_UNLIMITED));
    return died;
}

static void configuration(void) {
    GUARDED(struct sumac_gc_config, config);
    sumac_gc_get_config(&config.value, sizeof config.value);
    CHECK(config.value.keep_flags == 0xffff && config.value.mark_threads > 0);
    CHECK(!config.value.free_in_background && config.guard == GUARD);
    config.value.interval_ns = config.value.sweep_budget_ns = SUMAC_GC_UNLIMITED;
    config.value.keep_flags = 2;
    CHECK(sumac_gc_set_config(&config.value, sizeof config.value));
}

static void every_kind_of_field_keeps_its_object(void) {
    struct actor *boss = sumac_gc_new(boss_class);
    CHECK(is_aligned(boss, 16) && !boss->target && sumac_gc_is_a(boss, actor_class));
    CHECK(!sumac_gc_is_a(boss, item_class));
    void *children[] = {NULL, sumac_gc_new(item_class)};
    struct entry map[] = {{0, sumac_gc_new(item_class)}, {1, sumac_gc_new(item_class)}};
    *boss = (struct actor){.target = sumac_gc_new(item_class),
                           .held = {.value = sumac_gc_new(item_class)},
                           .slots = {NULL, sumac_gc_new(item_class)},
                           .children = children,
                           .child_count = 2,
                           .map = map,
                           .map_capacity = 2,
                           .custom = sumac_gc_new(item_class)};
    sumac_gc_weak unused = sumac_gc_weak_of(map[0].value), used = sumac_gc_weak_of(map[1].value);
    sumac_gc_add_root(boss);
    CHECK(collect() == 1 && stats().live == 7);
    CHECK(!sumac_gc_weak_get(unused) && sumac_gc_weak_get(used) == map[1].value);

    struct sumac_gc_link links[4];
    CHECK(sumac_gc_chain(boss->target, links, 4) == 2 && links[1].address == boss->target);
    CHECK(strcmp(links[0].class_name, "boss") == 0 && strcmp(links[0].field, "target") == 0);
    FILE *text = tmpfile();
    sumac_gc_print_chain(boss->target, text);
    CHECK(file_has(text, "target"));

    sumac_gc_destroy(boss->custom);
    CHECK(!sumac_gc_is_valid(boss->custom) && collect() == 1 && !boss->custom);
    sumac_gc_remove_root(boss);
    CHECK(collect() == 6 && steps == 1234);
}

static void flags_holders_and_frames(void) {
    struct entry globals = {0};
    sumac_gc_holder *holder = sumac_gc_add_holder(
        &globals,
        define((struct sumac_gc_class_info){.size = sizeof globals, .fields = entry_fields}));
    sumac_gc_enter();
    void *kept = sumac_gc_new(item_class), *lost = sumac_gc_new(item_class);
    globals.value = sumac_gc_new(item_class);
    sumac_gc_set_flags(kept, 2), sumac_gc_set_flags(lost, 1);
    sumac_gc_leave();
    CHECK(holder && collect() == 1 && sumac_gc_flags(kept) == 2);

    sumac_gc_remove_holder(holder);
    uint64_t collections = stats().collections;
    sumac_gc_request();
    sumac_end_frame(0);
    CHECK(stats().collections == collections + 1 && stats().live == 1);
}

int main(void) {
    item_class = define((struct sumac_gc_class_info){.name = "item", .size = 8});
    actor_class = define((struct sumac_gc_class_info){
        .name = "actor", .size = sizeof(struct actor), .fields = actor_fields});
    boss_class =
        define((struct sumac_gc_class_info){"boss", sizeof(struct actor), actor_class, NULL,
                                            begin_destroy, is_ready, finish_destroy, free_members});
    configuration();
    every_kind_of_field_keeps_its_object();
    flags_holders_and_frames();
    sumac_gc_shutdown();
    CHECK(stats().live == 0);
    return 0;
}
