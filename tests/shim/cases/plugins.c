/* Plugins that are loaded and unloaded, and blocks that cross between them and the program. */
#include "case.h"

#include <dlfcn.h>
#include <link.h>

static void exchange_blocks(void *plugin) {
    void *(*make)(size_t) = symbol_of(plugin, "plugin_make");
    void *(*resize)(void *, size_t) = symbol_of(plugin, "plugin_resize");
    void (*release)(void *) = symbol_of(plugin, "plugin_free");
    for (size_t size = 16; size <= MB; size *= 16) {
        free(make(size));
        void *theirs = make(size);
        MUST(malloc_usable_size(theirs) >= size);
        theirs = realloc(theirs, 3 * size);
        MUST(theirs && holds(theirs, size, 'p'));
        release(theirs);

        release(calloc(1, size));
        void *ours = resize(filled(size, 'o'), 3 * size);
        MUST(ours && holds(ours, size, 'o'));
        free(ours);
    }
    ((void (*)(void))symbol_of(plugin, "plugin_use_libc"))();
}

CASE(blocks_cross_to_and_from_a_deepbind_plugin) {
    exchange_blocks(load_plugin("plugin", RTLD_DEEPBIND));
}

CASE(blocks_outlive_their_plugins) {
    void *left[20];
    start_churn();
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        void *plugin = load_plugin("plugin", i % 2 ? RTLD_GLOBAL : RTLD_LOCAL);
        exchange_blocks(plugin);
        left[i] = ((void *(*)(size_t))symbol_of(plugin, "plugin_make"))(100);
        MUST(dlclose(plugin) == 0);
    }
    stop_churn();
    for (size_t i = 0; i < COUNT_OF(left); i++) {
        MUST(holds(left[i], 100, 'p'));
        if (i % 2) free(left[i]);
    }
}

/* Overlays and wrappers find the real malloc like this. */
CASE(blocks_cross_to_and_from_libcs_own_functions) {
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    void *(*make)(size_t) = symbol_of(libc, "malloc");
    void (*release)(void *) = symbol_of(libc, "free");
    for (size_t size = 16; size <= MB; size *= 16) {
        free(realloc(make(size), 2 * size));
        release(malloc(size));
        release(make(size));
    }
}

/* Such a plugin has a libc, and a heap, of its own. Here libc is the plugin, since every port has
 * one. */
CASE(a_plugin_in_its_own_namespace_allocates) {
    void *plugin = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    CHECK(plugin, "%s", dlerror());
    void *(*open_file)(const char *, const char *) = symbol_of(plugin, "fopen");
    int (*close_file)(void *) = symbol_of(plugin, "fclose");
    void *file = open_file("/dev/null", "w");
    exercise_heap();
    MUST(file && close_file(file) == 0 && dlclose(plugin) == 0);
}

static int allocate_on_two_threads(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)module, (void)size;
    run_in_thread(exercise_as_thread, unused);
    exercise_heap();
    return 1;
}

CASE(threads_allocate_while_the_list_of_modules_is_locked) {
    MUST(dl_iterate_phdr(allocate_on_two_threads, NULL) == 1);
}

/* This program has no C++ runtime until it loads the plugin. */
CASE(new_fails_properly_in_a_plugin) {
    ((void (*)(void))symbol_of(load_plugin("plugin-cxx", RTLD_LOCAL), "plugin_fail_to_allocate"))();
}

CASE(new_fails_properly_in_a_deepbind_plugin) {
    void *plugin = load_plugin("plugin-cxx", RTLD_DEEPBIND);
    ((void (*)(void))symbol_of(plugin, "plugin_fail_to_allocate"))();
}

CASE(new_fails_properly_in_a_plugin_with_its_own_runtime) {
    void *plugin = load_plugin("plugin-static-cxx", RTLD_LOCAL);
    ((void (*)(void))symbol_of(plugin, "plugin_fail_to_allocate"))();
}

static void *blend(void *plugin) {
    double (*function)(double, double, double, double) = symbol_of(plugin, "plugin_blend");
    free(malloc(1));
    double sum = function(0, 21, 300, 4000);
    CHECK(sum == 4321, "the plugin computed %g", sum);
    return NULL;
}

CASE(a_plugins_first_touch_of_its_tls_keeps_its_registers) {
    void *plugin = load_plugin("plugin-tls", 0);
    for (int i = 0; i < 8; i++) run_in_thread(blend, plugin);
}

CASE(registering_a_fork_handler_keeps_a_pending_dlerror) {
    MUST(!dlopen("/nonexistent.so", RTLD_NOW) && pthread_atfork(NULL, NULL, NULL) == 0);
    MUST(dlerror());
}
