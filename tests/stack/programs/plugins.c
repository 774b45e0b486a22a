/* Captures through modules that come and go. */
#include "old_loader.h"
#include "scene.h"
#include "stack/modules/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static _Thread_local uint32_t last;

static void remember(void) {
    last = capture_and_check();
}

static void remember_unchecked(void) {
    last = capture();
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static const struct stack_module *module_of_callers_frame(uint32_t stack) {
    uint32_t module = stack_top(stack_top(stack).caller).module;
    REQUIRE(module < MAX_MODULES && module_table[module]);
    return stack_module(module);
}

static void call_through(void *plugin, void (*action)(void)) {
    REQUIRE(plugin);
    void (*call)(void (*)(void)) = dlsym(plugin, "plugin_call");
    call(action);
    KEEP_FRAME();
}

static NOINLINE void visit(const char *name, void (*action)(void)) {
    void *plugin = dlopen(beside_program(name), RTLD_NOW);
    call_through(plugin, action);
    REQUIRE(dlclose(plugin) == 0);
    const char *path = module_of_callers_frame(last)->path;
    REQUIRE(path[0] == '/' && ends_with(path, name));
}

static void *swap_plugins(void *unused) {
    uint32_t first[2];
    for (volatile int round = 0; round < 60; round++) {
        visit(round % 2 ? "plugin-wide.so" : "plugin-narrow.so", remember);
        if (round < 2) first[round] = last;
        REQUIRE(last == first[round % 2]);
    }
    REQUIRE(stack_hash(first[0]) != stack_hash(first[1]));
    REQUIRE(!module_table[9]); /* a plugin that is loaded again keeps its entry */
    return unused;
}

static void swap_plugins_in_threads(void) {
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(pthread_create(&threads[i], NULL, swap_plugins, NULL) == 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
}

SCENE(one_plugin_may_take_the_addresses_of_another) {
    watch_loader();
    swap_plugins(NULL);
}

SCENE(plugins_may_be_swapped_while_the_loader_uses_another_malloc) {
    swap_plugins(NULL);
}

SCENE(plugins_may_be_swapped_with_the_old_loader) {
    loader_use_old_interface();
    watch_loader();
    swap_plugins(NULL);
}

static pthread_barrier_t turn;
static void (*present_call)(void (*)(void));
/* These have the same code at the same offset, so that nothing on the stack tells them apart. */
static const char *const alternatives[] = {"plugin-bare.so", "plugin-wide.so"};
enum { TURNS = 6 };

static void *call_each_in_turn(void *unused) {
    for (volatile int round = 0; round < TURNS; round++) {
        pthread_barrier_wait(&turn);
        present_call(remember_unchecked);
        REQUIRE(ends_with(module_of_callers_frame(last)->path, alternatives[round % 2]));
        pthread_barrier_wait(&turn);
    }
    return unused;
}

SCENE(a_thread_that_never_calls_the_loader_sees_plugins_change) {
    watch_loader();
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    REQUIRE(pthread_create(&thread, NULL, call_each_in_turn, NULL) == 0);
    for (int round = 0; round < TURNS; round++) {
        void *plugin = dlopen(beside_program(alternatives[round % 2]), RTLD_NOW);
        REQUIRE(plugin);
        present_call = dlsym(plugin, "plugin_call");
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        REQUIRE(dlclose(plugin) == 0);
    }
    pthread_join(thread, NULL);
}

/* ThreadSanitizer does not see the loader's own locking. */
#if !SANITIZED
SCENE(threads_may_swap_plugins_at_once) {
    watch_loader();
    swap_plugins_in_threads();
}

SCENE(threads_may_swap_plugins_at_once_with_the_old_loader) {
    loader_use_old_interface();
    watch_loader();
    swap_plugins_in_threads();
}
#endif

SCENE(a_plugin_needs_neither_a_build_id_nor_an_index_of_its_tables) {
    size_t depths[2];
    for (volatile int i = 0; i < 2; i++) {
        visit(i ? "plugin-bare.so" : "plugin-wide.so", remember_unchecked);
        depths[i] = depth_of(last);
        REQUIRE((module_of_callers_frame(last)->build_id_size == 0) == i);
    }
    REQUIRE(depths[1] == depths[0]);
}

SCENE(a_relative_path_is_resolved_even_after_a_change_of_directory) {
    REQUIRE(chdir(strdupa(beside_program(""))) == 0);
    void *plugin = dlopen("./plugin-wide.so", RTLD_NOW);
    /* An emulator may not show the kernel's list of mapped files. */
    if (!getenv("QEMU_LD_PREFIX")) REQUIRE(chdir("/") == 0);
    call_through(plugin, remember);
    const char *path = module_of_callers_frame(last)->path;
    REQUIRE(path[0] == '/' && access(path, R_OK) == 0);
}

static sem_t lock_is_held, may_release;

static int hold_loader_lock(struct dl_phdr_info *info, size_t size, void *context) {
    (void)info, (void)size, (void)context;
    sem_post(&lock_is_held);
    sem_wait(&may_release);
    capture();
    return 1;
}

static void *hold_and_capture(void *unused) {
    dl_iterate_phdr(hold_loader_lock, NULL);
    return unused;
}

static pthread_t start_holder(void) {
    pthread_t holder;
    sem_init(&lock_is_held, 0, 0);
    sem_init(&may_release, 0, 0);
    REQUIRE(pthread_create(&holder, NULL, hold_and_capture, NULL) == 0);
    sem_wait(&lock_is_held);
    return holder;
}

static void *capture_in_thread(void *unused) {
    call_at_depth(3, remember_unchecked);
    REQUIRE(depth_of(last) > 3);
    return unused;
}

SCENE(a_capture_does_not_wait_for_the_old_loaders_lock) {
    loader_use_old_interface();
    pthread_t holder = start_holder(), other;
    REQUIRE(pthread_create(&other, NULL, capture_in_thread, NULL) == 0);
    REQUIRE(pthread_join(other, NULL) == 0);
    sem_post(&may_release);
    REQUIRE(pthread_join(holder, NULL) == 0);
}

SCENE(a_child_may_capture_though_the_fork_left_the_loaders_lock_held) {
    loader_use_old_interface();
    void *plugin = dlopen(beside_program("plugin-wide.so"), RTLD_NOW);
    size_t depth = depth_of(capture());
    pthread_t holder = start_holder();
    pid_t child = fork();
    if (child == 0) {
        stack_after_fork();
        call_through(plugin, remember_unchecked);
        REQUIRE(ends_with(module_of_callers_frame(last)->path, "plugin-wide.so"));
        _exit(depth_of(last) >= depth + 2 ? 0 : 1);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    sem_post(&may_release);
    pthread_join(holder, NULL);
}
