// Leaks in the ways whose lines are hard to find. Each has a size of its own.
#include <sumac/sumac.h>

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <memory>
#include <string>
#include <vector>

void *volatile g_sink;
const char *volatile g_name = "a name of twenty-six bytes";

struct Sprite {
    char pixels[600];
};

__attribute__((always_inline)) static inline void *inner_helper() {
    return std::malloc(301); // INLINED_LEAK
}

__attribute__((always_inline)) static inline void *outer_helper() {
    return inner_helper(); // INLINED_CALLER
}

__attribute__((noinline)) char *copy_name(const char *name) {
    return strdup(name + 1); // TAIL_CALL
}

namespace engine {
__attribute__((noinline)) void *take(size_t size) {
    g_sink = std::malloc(size); // WRAPPER
    return g_sink;
}
} // namespace engine

struct Pooled {
    __attribute__((noinline)) static void *operator new(size_t size) {
        return g_sink = engine::take(size);
    }
    static void operator delete(void *) {}
    char data[305];
};

static void use_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin) std::abort();
    reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_leak"))();
    dlclose(plugin);
    if (dlopen(path, RTLD_NOW | RTLD_NOLOAD)) std::abort();
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    sumac_flag_current_allocs();
    g_sink = new char[256];                                           // NEW_ARRAY
    g_sink = strdup(g_name);                                          // STRDUP
    g_sink = new std::vector<int>(100);                               // VECTOR
    g_sink = new std::string(499, 'x');                               // STRING
    g_sink = new std::shared_ptr<Sprite>(std::make_shared<Sprite>()); // SHARED
    g_sink = outer_helper();                                          // INLINING_FUNCTION
    g_sink = copy_name(g_name);                                       // BEFORE_TAIL_CALL
    g_sink = engine::take(302);                                       // CALLS_WRAPPER
    g_sink = new Pooled;                                              // OWN_OPERATOR
    [&]() __attribute__((noinline)) {
        g_sink = std::calloc(1, 303); // LAMBDA
    }
    ();
    use_plugin(argv[1]);
    return sumac_write_snapshot(argv[2], SUMAC_SNAPSHOT_NO_SCAN);
}
