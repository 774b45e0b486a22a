/* Heaps that are thrown away whole. The calls are looked up in whichever allocator is preloaded:
 * Sumac, mimalloc 2 or 3, or an rpmalloc that was built with RPMALLOC_FIRST_CLASS_HEAPS. */
#include "workload.h"

#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

#define LOOK_UP(pointer, name) ((pointer) = (__typeof__(pointer))dlsym(RTLD_DEFAULT, name))

static struct {
    void *(*create)(const char *name); /* the peers' take no argument, and ignore this one */
    void *(*alloc)(void *heap, size_t size);
    void (*destroy)(void *heap);
    void *(*thread_part)(void *heap); /* mimalloc 3 is quickest when it is given this */
    void (*free_all)(void *heap);     /* rpmalloc's destroy does not do it */
    void (*collect)(bool force);      /* mimalloc's trim */
} calls;

struct heap {
    void *handle;
    void *source; /* what calls.alloc takes */
};

static void find_calls(void) {
    if (LOOK_UP(calls.create, "sumac_heap_create")) {
        LOOK_UP(calls.alloc, "sumac_heap_alloc");
        LOOK_UP(calls.destroy, "sumac_heap_destroy");
    } else if (LOOK_UP(calls.create, "mi_heap_new")) {
        LOOK_UP(calls.thread_part, "mi_heap_theap");
        LOOK_UP(calls.alloc, calls.thread_part ? "mi_theap_malloc" : "mi_heap_malloc");
        LOOK_UP(calls.destroy, "mi_heap_destroy");
        LOOK_UP(calls.collect, "mi_collect");
    } else if (LOOK_UP(calls.create, "rpmalloc_heap_acquire")) {
        LOOK_UP(calls.alloc, "rpmalloc_heap_alloc");
        LOOK_UP(calls.free_all, "rpmalloc_heap_free_all");
        LOOK_UP(calls.destroy, "rpmalloc_heap_release");
    }
    if (!calls.alloc || !calls.destroy) fail("this allocator has no heaps");
}

static struct heap create_heap(void) {
    void *handle = must(calls.create("level"));
    return (struct heap){handle, calls.thread_part ? calls.thread_part(handle) : handle};
}

static void destroy_heap(struct heap heap) {
    if (calls.free_all) calls.free_all(heap.handle);
    calls.destroy(heap.handle);
}

static void *make_in(struct heap heap, size_t size) {
    return initialise(calls.alloc(heap.source, size), size);
}

static void trim(void) {
    malloc_trim(0);
    if (calls.collect) calls.collect(true);
}

static double mb_above(size_t start) {
    return ((double)resident_bytes() - (double)start) / MB;
}

/* A million blocks go in a heap, and after every 50th a survivor goes in the default one. Each of
 * the levels replaces the survivors of the one before. */
uint64_t run_heap_levels(void) {
    enum { BLOCKS = 1000000, SURVIVORS = 20000 };
    find_calls();
    void **survivors = scratch(SURVIVORS, sizeof *survivors);
    trim();
    size_t start = resident_bytes();
    uint64_t random = 5, sum = 0;
    double loading = 0, destroying = 0;
    unsigned levels = count_argument(100);
    for (unsigned level = 0; level < levels; level++) {
        double began = now();
        struct heap heap = create_heap();
        for (size_t i = 0; i < SURVIVORS; i++) {
            for (size_t j = 0; j < BLOCKS / SURVIVORS; j++) make_in(heap, game_size(&random));
            sum += replace_block(&survivors[i], 16 + 8 * random_below(&random, 31));
        }
        double loaded = now();
        destroy_heap(heap);
        loading += loaded - began;
        destroying += now() - loaded;
    }
    double began = now();
    trim();
    report("trim_ms", (now() - began) * 1e3);
    report("level_ms", (loading + destroying) * 1e3 / levels);
    report("destroy_ms", destroying * 1e3 / levels);
    report("trimmed_mb", mb_above(start));
    uint64_t survived = drop_blocks(survivors, SURVIVORS);
    report("survivors_mb", (double)survived / MB);
    return sum + survived;
}

static uint64_t make_a_few_in(struct heap heap) {
    static const size_t sizes[] = {16, 48, 200, 1000, 4000};
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        sum += checked_size(make_in(heap, sizes[i]));
    return sum;
}

uint64_t run_many_heaps(void) {
    enum { HEAPS = 1000 };
    find_calls();
    struct heap *heaps = scratch(HEAPS, sizeof *heaps);
    size_t start = resident_bytes();
    uint64_t sum = 0;
    for (size_t i = 0; i < HEAPS; i++) sum += make_a_few_in(heaps[i] = create_heap());
    report("kb_each", mb_above(start) * KB / HEAPS);
    for (size_t i = 0; i < HEAPS; i++) destroy_heap(heaps[i]);
    return sum;
}

/* It stops early on an allocator that keeps growing. */
uint64_t run_heap_cycles(void) {
    enum { CYCLES = 1000000, PER_READING = 10000, MOST_GROWTH_MB = 50 };
    find_calls();
    double first = 0, highest = 0;
    unsigned cycles = 0;
    for (; cycles < CYCLES && highest < first + MOST_GROWTH_MB; cycles += PER_READING) {
        for (size_t i = 0; i < PER_READING; i++) {
            struct heap heap = create_heap();
            make_a_few_in(heap);
            destroy_heap(heap);
        }
        double resident = mb_above(0);
        if (!cycles) first = resident;
        if (resident > highest) highest = resident;
    }
    report("first_mb", first);
    report("highest_mb", highest);
    report("cycles", cycles);
    return 0;
}

static void set_heap(struct heap heap) {
    void *(*set)(void *heap);
    if (!LOOK_UP(set, "sumac_set_heap")) fail("this needs Sumac");
    set(heap.handle);
}

static void set_tag(void) {
    uint32_t (*named)(const char *name), (*set)(uint32_t tag);
    if (!LOOK_UP(named, "sumac_tag_named") || !LOOK_UP(set, "sumac_set_tag"))
        fail("this needs Sumac");
    set(named("level"));
}

enum { LIVE_BLOCKS = 1000 };

/* Replaces random blocks, in the heap if there is one. The calls go through pointers, so that none
 * is charged for a PLT's jump. Not static, so that it keeps this name. */
__attribute__((noinline)) void counted_heap_calls(void **slots, void *source, size_t steps) {
    void *(*volatile plain_alloc)(size_t) = malloc;
    void (*volatile plain_free)(void *) = free;
    uint64_t random = 3;
    while (steps--) {
        void **slot = &slots[random_below(&random, LIVE_BLOCKS)];
        size_t size = game_size(&random);
        plain_free(*slot);
        *slot = must(source ? calls.alloc(source, size) : plain_alloc(size));
    }
}

/* The argument says how blocks are made: default, alloc (in a heap), set (a heap) or tag. */
uint64_t run_heap_calls(void) {
    enum { STEPS = 300000 };
    find_calls();
    void *source = NULL;
    if (!strcmp(workload_argument, "alloc"))
        source = create_heap().source;
    else if (!strcmp(workload_argument, "set"))
        set_heap(create_heap());
    else if (!strcmp(workload_argument, "tag"))
        set_tag();
    else if (strcmp(workload_argument, "default") != 0)
        fail("give default, alloc, set or tag");
    counted_heap_calls(scratch(LIVE_BLOCKS, sizeof(void *)), source, STEPS);
    report("calls", 2.0 * STEPS);
    return 0;
}

enum { TIMED_STEPS = 5000000 };

static void *churn_on_thread(void *is_tagged) {
    if (*(bool *)is_tagged) set_tag();
    void **slots = scratch(LIVE_BLOCKS, sizeof *slots);
    counted_heap_calls(slots, NULL, TIMED_STEPS);
    for (size_t i = 0; i < LIVE_BLOCKS; i++) free(slots[i]);
    return NULL;
}

static double ns_per_step(unsigned count, bool is_tagged) {
    pthread_t *threads = scratch(count, sizeof *threads);
    double began = now();
    for (unsigned i = 0; i < count; i++) threads[i] = start_thread(churn_on_thread, &is_tagged);
    for (unsigned i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return (now() - began) * 1e9 / TIMED_STEPS;
}

/* Instructions do not show what it costs threads to share a tag's counter. */
uint64_t run_tagged_threads(void) {
    unsigned count = count_argument(64);
    report("untagged_ns", ns_per_step(count, false));
    report("tagged_ns", ns_per_step(count, true));
    return 0;
}
