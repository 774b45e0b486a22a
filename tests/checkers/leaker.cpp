/* Leaks blocks of different sizes in many ways, for rules to hide. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

/* NOLINTBEGIN(clang-analyzer-*): the leaks are meant */
static void *volatile kept[2];

namespace art {
template <typename T>
struct Cache {
    __attribute__((always_inline)) static void *reserve(size_t size) {
        return malloc(size);
    }
    static void *load(int size) {
        return reserve(size);
    }
    static void *load(const char *name) {
        return new T[2000 + strlen(name)];
    }
};
} // namespace art

struct Sound {
    char *samples;
    char padding[3000 - sizeof(char *)];
};

static Sound *make_sound() {
    return new Sound;
}

extern "C" void *copy_name(size_t length) {
    char name[5000] = {};
    return strdup(static_cast<char *>(memset(name, 'n', length)));
}

static void *descend(int depth, size_t size) {
    return depth ? descend(depth - 1, size) : calloc(1, size);
}

void open_menu() {
    art::Cache<char>::load(1001);
    art::Cache<char>::load("a");
    copy_name(4000);
    kept[0] = descend(0, 1005);
}

void open_level(float) {
    art::Cache<char>::load(1002);
    make_sound()->samples = new char[3001];
    descend(3, 1003);
    kept[1] = art::Cache<char>::load("ab");
}

/* A thread that has ended leaves no stale pointers. */
int main() {
    std::thread([] {
        open_menu();
        open_level(1);
    }).join();
}
/* NOLINTEND(clang-analyzer-*) */
