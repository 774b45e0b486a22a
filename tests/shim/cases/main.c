/* Lists the program's cases, or runs one on the heap that the test expects. */
#include "case.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sumac/sumac.h>

extern const struct test_case *const __start_cases[], *const __stop_cases[];

static const struct test_case *find_case(int argc, char **argv) {
    for (const struct test_case *const *entry = __start_cases; entry < __stop_cases; entry++)
        if (argc == 2 && strcmp((*entry)->name, argv[1]) == 0) return *entry;
    return NULL;
}

static void prepare(int argc, char **argv) {
    const struct test_case *chosen = find_case(argc, argv);
    if (chosen && chosen->prepare) chosen->prepare();
}
__attribute__((used, section(".preinit_array"))) static void (*preinit)(int, char **) = prepare;

/* These are found with dlsym, so that only malloc gives the linker a reason to keep Sumac. */
#define SUMAC(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))

static const char *heap_in_use(void) {
    if (!SUMAC(sumac_get_heap_stats)) return "glibc";
    struct sumac_heap_stats before, after;
    SUMAC(sumac_get_heap_stats)(&before, sizeof before);
    char *block = filled(100 * KB, 0);
    SUMAC(sumac_get_heap_stats)(&after, sizeof after);
    bool tracked = SUMAC(sumac_block_info)(block + 50 * KB).flags & SUMAC_BLOCK_LIVE;
    free(block);
    if (after.in_use < before.in_use + 100 * KB) return "another, although Sumac is loaded";
    return tracked ? "tracked" : "fast";
}

void check_heap_in_use(void) {
    const char *wanted = getenv("CASE_HEAP"), *found = heap_in_use();
    CHECK(!wanted || strcmp(found, wanted) == 0, "the heap is %s, not %s", found, wanted);
}

int main(int argc, char **argv) {
    const struct test_case *chosen = find_case(argc, argv);
    if (chosen) {
        check_heap_in_use();
        chosen->run();
        return 0;
    }
    for (const struct test_case *const *entry = __start_cases; entry < __stop_cases; entry++)
        puts((*entry)->name);
    return argc == 1 ? 0 : 2;
}
