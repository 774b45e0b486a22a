/* Makes the mistake that its argument names. test_misuse.py finds lines by their comments. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/assets.h>
#include <sumac/gc.h>
#include <sumac/ref.h>
#include <sumac/router.h>
#include <sumac/sumac.h>

#define DEFINE(...)                                                                                \
    sumac_gc_define_class(&(struct sumac_gc_class_info){__VA_ARGS__},                              \
                          sizeof(struct sumac_gc_class_info))

static void on_another_thread(void *(*work)(void *)) {
    pthread_t thread;
    if (!pthread_create(&thread, NULL, work, NULL)) pthread_join(thread, NULL);
}

static void destroy(sumac_ref *ref) {
    puts("destroyed");
    sumac_free(ref);
}

static sumac_ref *new_ref(void) {
    sumac_ref *ref = sumac_malloc(sizeof *ref); /* ref allocated */
    sumac_ref_init(ref, destroy);               /* ref created */
    return ref;
}

static void over_release(void) {
    sumac_ref *ref = new_ref();
    sumac_release(ref); /* first release */
    sumac_release(ref); /* second release */
}

static void kept_past_its_frame(void) {
    sumac_ref *ref = new_ref();
    sumac_autorelease(ref); /* autoreleased for a frame */
    sumac_end_frame(0);     /* frame ended */
    sumac_retain(ref);      /* retained too late */
}

static void released_while_pooled(void) {
    sumac_ref *ref = new_ref();
    sumac_autorelease(ref); /* given to the pool */
    sumac_release(ref);     /* released as well */
    sumac_end_frame(0);
}

static void freed_while_alive(void) {
    sumac_ref *ref = new_ref();
    sumac_free(ref);
    sumac_release(ref); /* released after free */
}

static void never_initialised(void) {
    static sumac_ref ref;
    sumac_release(new_ref());
    sumac_retain(&ref); /* retained without init */
}

static void popped_twice(void) {
    sumac_pool pool = sumac_pool_push();
    sumac_pool_pop(pool);
    sumac_pool_pop(pool); /* second pop */
}

static sumac_assets *cache;

static void read_asset(sumac_load *load, void *context) {
    (void)context;
    if (!strcmp(sumac_load_key(load), "level")) sumac_load_require(load, NULL, "tiles");
    if (!strcmp(sumac_load_key(load), "reentrant"))
        sumac_asset_load(cache, NULL, "a"); /* in read */
}

static void open_cache(void) {
    cache = sumac_assets_create(0);
    sumac_assets_add_loader(cache, "", &(struct sumac_loader){.read = read_asset},
                            sizeof(struct sumac_loader));
}

static void asset_over_release(void) {
    open_cache();
    sumac_asset asset = sumac_asset_load(cache, NULL, "a\033[2J"); /* asset loaded */
    sumac_asset_release(cache, asset);
    sumac_asset_release(cache, asset); /* asset released again */
}

static void cache_called_from_read(void) {
    open_cache();
    sumac_asset_load(cache, NULL, "reentrant");
}

static void *load_elsewhere(void *unused) {
    sumac_asset_load(cache, NULL, "a"); /* loaded elsewhere */
    return unused;
}

static void cache_on_wrong_thread(void) {
    open_cache();
    on_another_thread(load_elsewhere);
}

struct actor {
    struct actor *target;
};

static const struct sumac_gc_field actor_fields[] = {SUMAC_GC_REF(struct actor, target),
                                                     SUMAC_GC_END};
static const sumac_gc_class *actor_class;
static struct actor *root;

static void make_root(void) {
    actor_class = DEFINE("actor", sizeof(struct actor), .fields = actor_fields);
    root = sumac_gc_new(actor_class); /* root made */
    sumac_gc_add_root(root);
}

static void *create_unguarded(void *unused) {
    sumac_gc_new(actor_class); /* created unguarded */
    return unused;
}

static void unguarded_thread(void) {
    make_root();
    on_another_thread(create_unguarded);
}

static void *collect_elsewhere(void *unused) {
    sumac_gc_collect(); /* collected elsewhere */
    return unused;
}

static void collect_on_wrong_thread(void) {
    make_root();
    on_another_thread(collect_elsewhere);
}

static void collect_inside_guard(void) {
    make_root();
    sumac_gc_enter();
    sumac_gc_collect(); /* collected in a guard */
}

static void kept_in_a_local(void) {
    make_root();
    struct actor *local = sumac_gc_new(actor_class);
    sumac_gc_request();
    sumac_end_frame(0);
    sumac_gc_sweep(SUMAC_GC_UNLIMITED);
    root->target = local;
    sumac_gc_collect(); /* found the stale one */
}

static void resurrect(void *object) {
    root->target = object;
}

static void resurrection(void) {
    make_root();
    sumac_gc_new(DEFINE("resurrected", 1, .begin_destroy = resurrect));
    sumac_gc_collect();
    sumac_gc_sweep(0);
    sumac_gc_collect(); /* found the dying one */
}

static void create_while_tracing(void *member, sumac_gc_tracer *tracer) {
    (void)tracer;
    *(void **)member = sumac_gc_new(actor_class); /* created while tracing */
}

static void call_while_marking(void) {
    static const struct sumac_gc_field fields[] = {
        SUMAC_GC_CALLBACK(struct actor, target, create_while_tracing), SUMAC_GC_END};
    make_root();
    root->target = sumac_gc_new(DEFINE("reentrant", sizeof(struct actor), .fields = fields));
    sumac_gc_collect();
}

struct tree {
    char letter;
    struct tree *children;
    size_t count;
};

static void bad_classes(void) {
    static const struct sumac_gc_field itself[] = {
        SUMAC_GC_ARRAY(struct tree, children, count, itself), SUMAC_GC_END};
    static const struct sumac_gc_field letter[] = {SUMAC_GC_REF(struct tree, letter), SUMAC_GC_END};
    make_root();
    if (DEFINE("tree", sizeof(struct tree), .fields = itself)) abort();
    if (DEFINE("word", sizeof(struct tree), .fields = letter)) abort();
    if (DEFINE("tiny", 1, .fields = actor_fields)) abort();
    if (DEFINE("short_child", 1, .parent = actor_class)) abort();
    if (DEFINE(.name = "void") || sumac_gc_new(NULL)) abort();
}

/* Not a mistake that is reported, but one that a dump must show. */
static void leak_one_of_each(void) {
    open_cache();
    make_root();
    sumac_flag_current_allocs();
    sumac_autorelease(new_ref());
    sumac_retain(new_ref());
    sumac_asset_load_async(cache, NULL, "level", NULL, NULL); /* level leaked */
    root->target = sumac_gc_new(actor_class);                 /* object leaked */
    sumac_gc_new(actor_class);
    sumac_gc_request();
    sumac_end_frame(0);
    sumac_gc_sweep(SUMAC_GC_UNLIMITED);
}

#define MISTAKE(name)                                                                              \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*make)(void);
    } mistakes[] = {
        MISTAKE(over_release),
        MISTAKE(kept_past_its_frame),
        MISTAKE(released_while_pooled),
        MISTAKE(freed_while_alive),
        MISTAKE(never_initialised),
        MISTAKE(popped_twice),
        MISTAKE(asset_over_release),
        MISTAKE(cache_called_from_read),
        MISTAKE(cache_on_wrong_thread),
        MISTAKE(unguarded_thread),
        MISTAKE(collect_on_wrong_thread),
        MISTAKE(collect_inside_guard),
        MISTAKE(kept_in_a_local),
        MISTAKE(resurrection),
        MISTAKE(call_while_marking),
        MISTAKE(bad_classes),
        MISTAKE(leak_one_of_each),
    };
    setvbuf(stdout, NULL, _IONBF, 0);
    for (size_t i = 0; argc == 2 && i < sizeof mistakes / sizeof *mistakes; i++) {
        if (strcmp(argv[1], mistakes[i].name) != 0) continue;
        mistakes[i].make();
        return sumac_check_heap() ? 3 : 0;
    }
    return 2;
}
