/* Whether sweeping keeps to its budget, and whether costs stay linear at ten times the size. */
#include "graphs.h"

#include <sumac/assets.h>
#include <sumac/ref.h>

enum { MILLION = 1000000, BUDGET_NS = 1000000, MOST_SLICES = 100000, ROUNDS = 9 };

static void touch(void *object) {
    ((struct node *)object)->links[0] = NULL;
}

static void time_slices(const char *name, void (*finish_destroy)(void *), bool in_background) {
    static double ms[MOST_SLICES];
    size_t count = 0;
    define_node_class(finish_destroy);
    for (int round = 0; round < 10; round++) {
        configure(1, in_background);
        build_graph(SHAPE_TREE, MILLION, new_node);
        sumac_gc_collect();
        for (bool is_done = false; !is_done && count < MOST_SLICES;) {
            double start = now_ns();
            is_done = sumac_gc_sweep(BUDGET_NS);
            ms[count] = (now_ns() - start) / 1e6;
            count += ms[count] > 0.01; /* the others only waited for the background */
            nanosleep(&(struct timespec){.tv_nsec = BUDGET_NS}, NULL);
        }
        sumac_gc_shutdown();
    }
    printf("%-28s %7.1f %7.3f %7.3f %7.3f\n", name, (double)count / 10, quantile(ms, count, 0.5),
           quantile(ms, count, 0.99), quantile(ms, count, 1));
}

/* Each of these times its three phases. */
typedef void phases_fn(size_t count, double *ns);

static double lap(void) {
    static double last;
    double before = last;
    last = now_ns();
    return last - before;
}

static void collect_objects(size_t count, double *ns) {
    define_node_class(touch);
    configure(1, false);
    lap();
    struct node *root = build_graph(SHAPE_TREE, count, new_node);
    sumac_gc_add_root(root);
    ns[0] = lap();
    sumac_gc_collect();
    ns[1] = lap();
    sumac_gc_destroy(root);
    require(sumac_gc_collect() == count && sumac_gc_sweep(SUMAC_GC_UNLIMITED), "objects are left");
    ns[2] = lap();
    sumac_gc_shutdown();
}

static void read_branch(sumac_load *load, void *count) {
    size_t first_child = 4 * strtoul(sumac_load_key(load), NULL, 10) + 1;
    for (size_t child = first_child; child < first_child + 4 && child < *(size_t *)count; child++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", child);
        sumac_load_require(load, NULL, key);
    }
}

static void load_assets(size_t count, double *ns) {
    struct sumac_loader loader = {.read = read_branch, .context = &count};
    sumac_assets *cache = sumac_assets_create(0);
    sumac_assets_add_loader(cache, "", &loader, sizeof loader);
    lap();
    sumac_asset root = sumac_asset_load(cache, NULL, "0");
    ns[0] = lap();
    require(!sumac_assets_release_unused(cache), "assets in use were freed");
    ns[1] = lap();
    sumac_asset_release(cache, root);
    sumac_assets_update(cache);
    ns[2] = lap();
    require(!sumac_assets_list(cache, NULL, 0), "assets are left");
    sumac_assets_destroy(cache);
}

static void free_ref(sumac_ref *ref) {
    free(ref);
}

static void pool_references(size_t count, double *ns) {
    sumac_ref **refs = malloc(count * sizeof *refs);
    require(refs != NULL, "out of memory");
    lap();
    for (size_t i = 0; i < count; i++) sumac_ref_init(refs[i] = malloc(sizeof **refs), free_ref);
    ns[0] = lap();
    for (size_t i = 0; i < count; i++) sumac_autorelease(refs[i]);
    ns[1] = lap();
    sumac_pool_drain();
    ns[2] = lap();
    free(refs);
}

static void compare_sizes(phases_fn *run, size_t count, const char *const names[3]) {
    double each[3][2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int is_large = 0; is_large < 2; is_large++) {
            double ns[3];
            size_t size = is_large ? 10 * count : count;
            run(size, ns);
            for (int phase = 0; phase < 3; phase++)
                each[phase][is_large][round] = ns[phase] / (double)size;
        }
    }
    for (int phase = 0; phase < 3; phase++) {
        double ratios[ROUNDS];
        for (int round = 0; round < ROUNDS; round++)
            ratios[round] = each[phase][1][round] / each[phase][0][round];
        printf("%-28s %7zu %7.1f %7.1f", names[phase], count, quantile(each[phase][0], ROUNDS, 0.5),
               quantile(each[phase][1], ROUNDS, 0.5));
        print_ratio(ratios, ROUNDS);
        putchar('\n');
    }
}

int main(void) {
    puts("a million dead, 1 ms a frame  frames  median     p99 longest (ms)");
    time_slices("no destructors", NULL, false);
    time_slices("finish_destroy", touch, false);
    time_slices("freeing in the background", touch, true);

    puts("\nns for each                        N    at N  at 10N  ratio (quartiles)");
    compare_sizes(collect_objects, MILLION,
                  (const char *[]){"create objects", "mark objects", "destroy objects"});
    compare_sizes(load_assets, MILLION / 10,
                  (const char *[]){"load assets", "search for unused assets", "free assets"});
    compare_sizes(pool_references, MILLION,
                  (const char *[]){"create references", "autorelease", "drain the pool"});
}
