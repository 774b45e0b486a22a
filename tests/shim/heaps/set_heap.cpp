// With a heap set, what the runtimes allocate for themselves survives the heap, and what they
// allocate for the game is in it.
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <iconv.h>
#include <pwd.h>
#include <sumac/heaps.h>

#include <clocale>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <iostream>
#include <locale>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#ifdef OWN_NEW
void *operator new(size_t size) {
    void *block = malloc(size);
    if (!block) throw std::bad_alloc();
    return block;
}

void operator delete(void *block) noexcept {
    free(block);
}

void operator delete(void *block, size_t /*size*/) noexcept {
    free(block);
}
#endif

// NOLINTBEGIN(clang-analyzer-*): blocks are left for a destroy to free.
namespace {

const char long_text[] = "a text that is too long to be kept inside a std::string";

// Overwrites whatever memory the heap has free.
void scribble() {
    std::vector<void *> blocks;
    for (size_t size = 8; size < 100 * KB; size += size / 4)
        for (int i = 0; i < 20; i++) blocks.push_back(filled(size, 0xa5));
    for (void *block : blocks) free(block);
}

struct Level {
    sumac_heap *heap = sumac_heap_create("level");

    Level() {
        sumac_set_heap(heap);
    }
    Level(const Level &) = delete;
    Level &operator=(const Level &) = delete;
    ~Level() {
        sumac_set_heap(nullptr);
        sumac_heap_destroy(heap);
        scribble();
    }

    size_t in_use() const {
        sumac_heap_usage usage;
        sumac_heap_get_usage(heap, &usage, sizeof usage);
        return usage.in_use;
    }
};

// The first use is under a heap, and must leave nothing there. The second is after the destroy.
void survives(void (*use)()) {
    {
        Level level;
        use();
        CHECK(level.in_use() == 0, "%zu bytes were left in the heap", level.in_use());
    }
    use();
}

#define SURVIVES(name)                                                                             \
    void use_##name();                                                                             \
    CASE(name##_survives) {                                                                        \
        survives(use_##name);                                                                      \
    }                                                                                              \
    void use_##name()

SURVIVES(stdio) {
    static FILE *file = fopen("/proc/self/maps", "r");
    char *line = nullptr;
    size_t size = 0;
    MUST(getline(&line, &size, file) > 0 && strchr(line, '-'));
    MUST(printf("%s", line) > 0);
    free(line);
}

SURVIVES(a_memory_stream) {
    static char *text;
    static size_t size;
    static FILE *stream = open_memstream(&text, &size);
    MUST(fprintf(stream, "%020000d", 7) > 0 && fflush(stream) == 0 && text[19999] == '7');
}

SURVIVES(the_c_locale) {
    static const char *name = setlocale(LC_ALL, "C.UTF-8");
    MUST(name && !strcmp(setlocale(LC_CTYPE, nullptr), "C.UTF-8"));
    char *text;
    errno = 12345;
    MUST(asprintf(&text, "%ls %m", L"\u00e9") > 0 && !strncmp(text, "\xc3\xa9", 2));
    free(text);
    MUST(strstr(strerror(12345), "12345"));
}

SURVIVES(iconv) {
    static iconv_t converter = iconv_open("UTF-16LE", "ISO-8859-15");
    char euro[] = "\xa4", wide[2], *from = euro, *to = wide;
    size_t from_left = 1, to_left = 2;
    MUST(iconv(converter, &from, &from_left, &to, &to_left) == 0 && !memcmp(wide, "\xac\x20", 2));
}

SURVIVES(the_environment_and_time_zone) {
    static int result = setenv("TZ", "SUM-3", 1);
    time_t start = 0;
    const tm *time = localtime(&start);
    MUST(result == 0 && time->tm_hour == 3 && !strcmp(time->tm_zone, "SUM"));
}

SURVIVES(the_name_service) {
    MUST(!strcmp(getpwuid(0)->pw_name, "root"));
}

SURVIVES(a_plugin_and_its_tls) {
    static void *plugin = load_plugin("heaps-tls", 0);
    static int calls;
    MUST(++*static_cast<int *>(symbol_of(plugin, "counter")) == ++calls);
    MUST(!dlopen("no-such-library.so", RTLD_NOW) && strstr(dlerror(), "no-such-library"));
}

struct Counted {
    int uses = 0;
    ~Counted() {
        MUST(uses);
    }
};
thread_local Counted counted;

SURVIVES(a_thread_local_object) {
    counted.uses++;
}

SURVIVES(a_threads_stack) {
    run_in_thread([](void *) -> void * { return counted.uses++, nullptr; }, nullptr);
}

SURVIVES(many_keys_and_exit_handlers) {
    static pthread_key_t keys[100];
    static bool are_made;
    for (pthread_key_t &key : keys) {
        if (!are_made) MUST(!pthread_key_create(&key, nullptr) && !pthread_setspecific(key, &key));
        MUST(pthread_getspecific(key) == &key && atexit([] {}) == 0);
    }
    are_made = true;
}

SURVIVES(the_cxx_locale) {
    static std::locale old = std::locale::global(std::locale("C.UTF-8"));
    std::wstringstream stream;
    double number = 0;
    MUST(stream << 1234.5 && stream >> number && number == 1234.5);
    MUST(std::locale().name() == "C.UTF-8");
}

SURVIVES(iostreams) {
    std::ios::sync_with_stdio(false);
    static long calls;
    MUST(++std::cout.iword(100) == ++calls);
    MUST(std::cout << long_text << 1.5 << '\n' << std::flush);
    static std::ifstream file("/proc/self/maps");
    std::string line;
    MUST(std::getline(file, line) && line.find('-') != std::string::npos);
}

CASE(an_exception_outlives_the_heap_that_it_unwinds_through) {
    try {
        Level level;
        throw std::runtime_error(long_text);
    } catch (const std::exception &error) {
        MUST(!strcmp(error.what(), long_text));
    }
}

SURVIVES(an_exception_ptr) {
    static std::exception_ptr kept;
    try {
        if (kept) std::rethrow_exception(kept);
        (void)std::string().at(77);
    } catch (const std::out_of_range &error) {
        MUST(strstr(error.what(), "77"));
        kept = std::current_exception();
    }
}

CASE(a_std_thread_can_be_started_again) {
    int runs = 0;
    {
        Level level;
        std::thread([&runs] { runs++; }).join();
    }
    std::thread([&runs] { runs++; }).join();
    MUST(runs == 2);
}

// Each is asked for twice, since the second answer comes from a cache.
#define IS_IN_HEAP(block)                                                                          \
    for (int i = 0; i < 2; i++) CHECK(sumac_heap_of(block) == level.heap, "not in it: %s", #block)

CASE(the_games_blocks_are_in_the_heap) {
    Level level;
    char *text = nullptr;
    size_t size = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    errno = EBADMSG;
    IS_IN_HEAP(malloc(10));
    IS_IN_HEAP(strdup(long_text));
    MUST(errno == EBADMSG);
    IS_IN_HEAP(new int);
    IS_IN_HEAP(new char[100]);
    IS_IN_HEAP(new (std::nothrow) int);
    IS_IN_HEAP((new std::vector<int>(100))->data());
    IS_IN_HEAP(strndup(long_text, 5));
    IS_IN_HEAP(wcsdup(L"wide"));
    IS_IN_HEAP(realpath("/", nullptr));
    IS_IN_HEAP((MUST(asprintf(&text, "%d", 7) > 0), text));
    IS_IN_HEAP((MUST(asprintf(&text, "%5000f", 7.0) > 0), text));
    IS_IN_HEAP((text = nullptr, MUST(getline(&text, &size, file) > 0), text));
    fclose(file);
}

CASE(the_games_strings_are_in_the_heap) {
    Level level;
    std::istringstream lines(std::string(long_text) + '\n' + long_text);
    IS_IN_HEAP((new std::string(long_text))->data());
    IS_IN_HEAP((new std::string(100, 'x'))->data());
    IS_IN_HEAP((new std::string)->append(long_text).data());
    IS_IN_HEAP((new std::string)->assign(long_text).data());
    IS_IN_HEAP((new std::string(std::string("a") + long_text))->data());
    IS_IN_HEAP((new std::wstring(100, L'x'))->data());
    IS_IN_HEAP((new std::string(lines.str()))->data());
    std::string *line;
    IS_IN_HEAP((line = new std::string, std::getline(lines, *line), line->data()));
}

// The two libraries have the same code, and each is likely to be loaded where the other was.
CASE(a_drivers_blocks_stay_out_and_a_plugins_go_in) {
    Level level;
    for (int round = 0; round < 8; round++) {
        bool is_driver = round % 2;
        int flags = round < 4 ? 0 : RTLD_DEEPBIND;
        void *library = load_plugin(is_driver ? "EGL_keeper" : "game_keeper", flags);
        const void *blocks[4];
        reinterpret_cast<void (*)(const void **)>(symbol_of(library, "keep"))(blocks);
        for (const void *&block : blocks)
            CHECK(sumac_heap_of(block) == (is_driver ? nullptr : level.heap),
                  "block %td of round %d", &block - blocks, round);
        MUST(dlclose(library) == 0);
    }
}

} // namespace
// NOLINTEND(clang-analyzer-*)
