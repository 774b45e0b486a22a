// Knows nothing of Sumac. It gives the runtimes work that they keep memory for, and frees all of
// its own, some only in destructors. An argument names something to get wrong.
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <new>
#include <pthread.h>
#include <pwd.h>
#include <unistd.h>

namespace {

struct Settings {
    char *volatile text = new char[100];
    ~Settings() {
        delete[] text;
    }
} settings;

void *volatile freed_last, *volatile leaked;

__attribute__((destructor)) void free_last() {
    free(freed_last);
    freed_last = nullptr;
}

void *throw_and_catch(void *unused) {
    try {
        throw std::bad_alloc();
    } catch (const std::bad_alloc &) {
        return unused;
    }
}

void use_the_runtimes() {
    setlocale(LC_ALL, "C.UTF-8");
    time_t now = time(nullptr);
    localtime(&now);
    getpwuid(getuid());
    strerror(9999);
    dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL);
    pthread_t thread;
    pthread_create(&thread, nullptr, throw_and_catch, nullptr);
    pthread_join(thread, nullptr);
    puts("played");
}

} // namespace

int main(int argc, char **argv) {
    freed_last = malloc(200);
    use_the_runtimes();
    const char *what = argc > 1 ? argv[1] : "";
    if (!strcmp(what, "array")) leaked = new char[256];            // leaks an array
    if (!strcmp(what, "string")) leaked = strdup("ten bytes");     // leaks a string
    if (!strcmp(what, "stream")) leaked = fopen("/dev/null", "r"); // leaks a stream
    if (!strcmp(what, "twice")) free(freed_last);                  // frees it first
    return argc > 2 ? static_cast<int>(strtol(argv[2], nullptr, 10)) : 0;
}
