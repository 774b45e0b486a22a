/* Runs one workload and prints its figures, one "NAME VALUE" to a line. */
#include "workload.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const struct {
    const char *name;
    uint64_t (*run)(void);
} workloads[] = {
    {"entities", run_entities},
    {"temporaries", run_temporaries},
    {"trees", run_trees},
    {"strings", run_strings},
    {"maps", run_maps},
    {"jobs", run_jobs},
    {"short-threads", run_short_threads},
    {"threads", run_threads},
    {"false-sharing", run_false_sharing},
    {"idle-threads", run_idle_threads},
    {"levels", run_levels},
    {"level-trim", run_level_trim},
    {"level-decay", run_level_decay},
    {"level-cycles", run_level_cycles},
    {"heap-levels", run_heap_levels},
    {"many-heaps", run_many_heaps},
    {"heap-cycles", run_heap_cycles},
    {"heap-calls", run_heap_calls},
    {"tagged-threads", run_tagged_threads},
    {"buffers", run_buffers},
    {"meshes", run_meshes},
    {"textures", run_textures},
    {"growth", run_growth},
    {"zeroed", run_zeroed},
    {"aligned", run_aligned},
    {"huge-buffer", run_huge_buffer},
    {"path-grids", run_path_grids},
    {"medium-churn", run_medium_churn},
    {"sleepy-bursts", run_sleepy_bursts},
    {"buffer-pool", run_buffer_pool},
    {"size-ladder", run_size_ladder},
    {"unused-calloc", run_unused_calloc},
    {"refill", run_refill},
    {"large-threads", run_large_threads},
    {"stranded-caches", run_stranded_caches},
    {"frames", run_frames},
    {"streaming", run_streaming},
    {"generated", run_generated},
    {"burst", run_burst},
    {"replay", run_replay},
    {"live-blocks", run_live_blocks},
    {"free-spans", run_free_spans},
    {"deep", run_deep},
    {"new-stacks", run_new_stacks},
    {"block-overhead", run_block_overhead},
    {"hold", run_hold},
};
enum { WORKLOAD_COUNT = sizeof workloads / sizeof *workloads };

uint16_t game_sizes[GAME_SIZE_COUNT];
const char *workload_argument = "";
static double started;

void fail(const char *what) {
    fprintf(stderr, "workload: %s\n", what);
    _exit(1);
}

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void restart_clock(void) {
    started = now();
}

void discount_time(double seconds) {
    started += seconds;
}

unsigned count_argument(unsigned most) {
    char *end;
    unsigned long count = strtoul(workload_argument, &end, 10);
    if (!*end && count >= 1 && count <= most) return (unsigned)count;
    fprintf(stderr, "workload: give a count from 1 to %u after the workload's name\n", most);
    _exit(2);
}

void report(const char *name, double value) {
    printf("%s %.9g\n", name, value);
}

/* smaps_rollup walks the page tables; statm's counters can lag by many OS pages a thread. */
size_t resident_bytes(void) {
    char text[1024] = "";
    int file = open("/proc/self/smaps_rollup", O_RDONLY);
    if (file < 0 || read(file, text, sizeof text - 1) <= 0) fail("cannot read smaps_rollup");
    close(file);
    const char *field = strstr(text, "Rss:");
    if (!field) fail("smaps_rollup has no Rss");
    return strtoul(field + strlen("Rss:"), NULL, 10) * KB;
}

/* Resident from the start, so that it is no part of any later growth. */
void *scratch(size_t count, size_t size) {
    void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) fail("no scratch memory");
    return memory;
}

pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 * KB);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, function, argument)) fail("cannot start a thread");
    pthread_attr_destroy(&attributes);
    return thread;
}

uint64_t drop_blocks(void **slots, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += drop_block(slots[i]);
        slots[i] = NULL;
    }
    return sum;
}

/* Measured games ask for at most 64 bytes in 35-90% of calls, and at most 256 in 68-97%. */
static void choose_game_sizes(void) {
    static const struct {
        unsigned per_mille, least, most;
    } bands[] = {{620, 8, 64}, {260, 72, 256}, {95, 264, 1024}, {22, 1032, 4096}, {3, 4104, 32768}};
    uint64_t random = 1;
    for (unsigned i = 0; i < GAME_SIZE_COUNT; i++) {
        unsigned band = 0;
        for (unsigned rank = i * 1000 / GAME_SIZE_COUNT; rank >= bands[band].per_mille; band++)
            rank -= bands[band].per_mille;
        unsigned steps = (bands[band].most - bands[band].least) / 8 + 1;
        game_sizes[i] = bands[band].least + 8 * random_below(&random, steps);
    }
}

int main(int argc, char **argv) {
    static char output[4096];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    if (argc > 2) workload_argument = argv[2];
    choose_game_sizes();
    for (size_t i = 0; argc > 1 && i < WORKLOAD_COUNT; i++) {
        if (strcmp(argv[1], workloads[i].name) != 0) continue;
        restart_clock();
        uint64_t checksum = workloads[i].run();
        report("seconds", now() - started);
        printf("checksum %" PRIu64 "\n", checksum);
        return 0;
    }
    fprintf(stderr, "usage: %s WORKLOAD [ARGUMENT]\nworkloads:", argv[0]);
    for (size_t i = 0; i < WORKLOAD_COUNT; i++) fprintf(stderr, " %s", workloads[i].name);
    fputc('\n', stderr);
    return 2;
}
