/* Compiled as C and as C++. With no argument it is a correct game, which uses every way to allocate
 * and mixes them. With one, it makes that mistake. The tests find lines by the words in capitals.
 */
#define SUMAC_DEBUG_GUARD
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static void **table;
static char *volatile block;
static volatile size_t odd_size = 100, huge_size = (size_t)-1 / 2;
static int shared;

static void require(bool holds) {
    if (!holds) abort();
}

NOINLINE static void make(const char *how) {
    void *aligned = NULL;
    if (!strcmp(how, "malloc")) block = (char *)(malloc)(64);                /* malloc */
    if (!strcmp(how, "calloc")) block = (char *)(calloc)(8, 8);              /* calloc */
    if (!strcmp(how, "realloc")) block = (char *)(realloc)(malloc(1), 64);   /* realloc */
    if (!strcmp(how, "posix_memalign") && !posix_memalign(&aligned, 64, 64)) /* posix_memalign */
        block = (char *)aligned;
    if (!strcmp(how, "sumac_malloc")) block = (char *)sumac_malloc(64); /* sumac_malloc */
    if (!strcmp(how, "sumac_aligned_alloc"))
        block = (char *)sumac_aligned_alloc(64, 64);             /* sumac_aligned_alloc */
    if (!strcmp(how, "macro")) block = (char *)SUMAC_MALLOC(64); /* macro */
}

static void *work(void *unused) {
    void *volatile mine = sumac_realloc(malloc(10), 100000);
    free(sumac_realloc(mine, 20));
    sumac_free(strdup("from libc"));
    SUMAC_FREE(SUMAC_STRDUP("from a macro"));
    sumac_set_tag(sumac_tag_named("worker"));
    sumac_collect_thread();
    return unused;
}

static void on_two_threads(void *(*run)(void *)) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) require(!pthread_create(&threads[i], NULL, run, NULL));
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}

static void play(void) {
    table = (void **)sumac_calloc(20, sizeof *table);
    for (int i = 0; i < 20; i++) table[i] = i % 2 ? malloc(100) : sumac_aligned_alloc(256, 10);
    require(sumac_usable_size(table[1]) >= 100 && sumac_resize_in_place(table[1], 100));
    for (int i = 0; i < 2; i++) on_two_threads(work);
    munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    signal(SIGUSR1, SIG_IGN);
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    require(stats.in_use <= stats.mapped);
    sumac_housekeep(1000);
    sumac_trim();
    malloc_trim(0);
#ifdef __cplusplus
    struct alignas(64) wide {
        char bytes[64];
    };
    table[0] = (free(table[0]), new int[5]);
    delete (wide *)(block = (char *)new wide);
    delete[](block = new (std::nothrow) char[5]);
#endif
    int status;
    pid_t child = fork();
    if (!child) _exit(work(NULL) != NULL);
    require(waitpid(child, &status, 0) == child && status == 0);
    puts("played");
}

static void *race(void *unused) {
    shared++;
    return unused;
}

static void *make_and_lose(void *how) {
    make((const char *)how);
    block = NULL;
    return NULL;
}

/* NOLINTBEGIN(clang-analyzer-*): the mistakes are the point. */
int main(int argc, char **argv) {
    const char *mistake = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (argc == 1) play();
    if (!strcmp(mistake, "leak") && !pthread_create(&thread, NULL, make_and_lose, argv[2]))
        pthread_join(thread, NULL);
    else if (argc > 2)
        make(argv[2]);
    if (!strcmp(mistake, "overrun")) block[64] = 1;
    if (!strcmp(mistake, "unset") && block[0]) puts("set");
    if (!strcmp(mistake, "use_after_free")) {
        sumac_free(block); /* FREED */
        block[0] = 1;
    }
    if (!strcmp(mistake, "race")) on_two_threads(race);
    if (!strcmp(mistake, "odd_size")) block = (char *)(aligned_alloc)(64, odd_size);
    if (!strcmp(mistake, "odd_alignment")) block = (char *)memalign(odd_size, 64);
    if (!strcmp(mistake, "overflow")) block = (char *)reallocarray(NULL, huge_size, 4);
#ifdef __cplusplus
    if (!strcmp(mistake, "mismatch")) delete (block = new char[8]);
    if (!strcmp(mistake, "wrong_size")) delete (block = (char *)new int);
#endif
    return 0;
}
/* NOLINTEND(clang-analyzer-*) */
