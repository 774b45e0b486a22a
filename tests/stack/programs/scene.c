/* scenes [NAME] plays one scene; with no name it lists them. */
#include "scene.h"

#include "os/map.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static struct {
    const char *name;
    void (*run)(void);
} scenes[64];
static size_t scene_count;
static const char *program;
static bool is_watching_loader;
static _Thread_local struct stack_thread thread;

void scene_add(const char *name, void (*run)(void)) {
    REQUIRE(scene_count < COUNT_OF(scenes));
    scenes[scene_count].name = name;
    scenes[scene_count++].run = run;
}

void scene_fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not so: %s\n", file, line, condition);
    abort();
}

void scene_skip(void) {
    exit(77);
}

ALWAYS_INLINE const void *plain(void *return_address) {
    return __builtin_extract_return_addr(return_address);
}

NOINLINE uint32_t capture(void) {
    return stack_capture(&thread, plain(__builtin_return_address(0)));
}

NOINLINE uint32_t capture_and_check(void) {
    const void *caller = plain(__builtin_return_address(0));
    errno = EDOM;
    uint32_t stack = stack_capture(&thread, caller);
    REQUIRE(errno == EDOM);
    REQUIRE(agree_with_backtrace(stack, caller) == AGREES);
    return stack;
}

void check_here(void) {
    capture_and_check();
    KEEP_FRAME();
}

uint32_t next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

char *map_guarded(size_t size) {
    size_t guard = os_page_size();
    char *area = mmap(NULL, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(area != MAP_FAILED && mprotect(area + guard, size, PROT_READ | PROT_WRITE) == 0);
    return area + guard;
}

#if !SANITIZED
void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t nmemb, size_t size) {
    if (is_watching_loader) stack_capture(&thread, plain(__builtin_return_address(0)));
    return __libc_calloc(nmemb, size);
}
#endif

void watch_loader(void) {
    is_watching_loader = true;
}

const char *beside_program(const char *name) {
    static _Thread_local char path[PATH_MAX];
    const char *slash = strrchr(program, '/');
    REQUIRE(slash);
    snprintf(path, sizeof path, "%.*s/%s", (int)(slash - program), program, name);
    return path;
}

int main(int argc, char **argv) {
    program = argv[0];
    agree_start();
    stack_start(1024 * MB);
    for (size_t i = 0; i < scene_count; i++) {
        if (argc < 2) puts(scenes[i].name);
        if (argc < 2 || strcmp(argv[1], scenes[i].name) != 0) continue;
        scenes[i].run();
        return 0;
    }
    return argc < 2 ? 0 : 2;
}
