#include "heap/inspect.h"
#include "kit/random.h"
#include "kit/require.h"
#include "soak.h"

#include <dlfcn.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/wait.h>
#include <unistd.h>

const char *plugin_path;
bool switches_levels;

void require_sound_heap(void) {
    const char *fault = heap_validate();
    REQUIRE(!fault, "the validator says: %s", fault);
    REQUIRE(sumac_check_heap() == 0, "the tracker finds faults");
}

/* The child frees blocks of threads that were stopped anywhere. */
static void fork_a_child(void) {
    static struct worker worker;
    worker_churn(&worker, 1000);
    pid_t child = fork();
    if (!child) {
        alarm(240);
        worker_churn(&worker, 2000);
        market_clear();
        sumac_trim();
        worker_clear(&worker);
        require_sound_heap();
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0, "a child ended with %#x", status);
    worker_clear(&worker);
}

static void load_a_plugin(void) {
    void *plugin = dlopen(plugin_path, RTLD_NOW);
    REQUIRE(plugin, "%s", dlerror());
    char *(*repeat)(void *(*allocate)(size_t), char letter) = dlsym(plugin, "plugin_repeat");
    char *text = repeat(sumac_malloc, 'x');
    dlclose(plugin);
    REQUIRE(strspn(text, "x") == 99, "the plugin's block was changed");
    sumac_free(text);
}

static void trim(void) {
    sumac_trim();
}

static void check(void) {
    require_sound_heap();
    struct sumac_heap_stats stats;
    sumac_get_heap_stats(&stats, sizeof stats);
    REQUIRE(stats.in_use <= stats.in_spans && stats.in_spans <= stats.mapped,
            "the statistics contradict each other");
}

/* Only this task changes the level, so it knows whether its own block is tracked. */
static void flag(void) {
    static uint64_t random;
    if (switches_levels)
        REQUIRE(sumac_set_tracking((sumac_tracking)random_below(&random, SUMAC_TRACK_FULL + 1)),
                "a level was refused");
    sumac_flag_current_allocs();
    void *own = sumac_malloc(1);
    bool is_tracked = sumac_block_info(own).flags;
    if (sumac_get_tracking() != SUMAC_TRACK_SAMPLE)
        REQUIRE(is_tracked == (sumac_get_tracking() != SUMAC_TRACK_OFF),
                "a new block is of another level");
    REQUIRE(!is_tracked || sumac_count_unflagged_allocs() > 0, "a new block is not counted");
    sumac_free(own);
}

static void snapshot(void) {
    static unsigned turn;
    char path[32];
    snprintf(path, sizeof path, "soak.%d.snapshot", getpid());
    REQUIRE(sumac_write_snapshot(path, turn++ % 2 ? SUMAC_SNAPSHOT_NO_SCAN : 0) == 0 &&
                unlink(path) == 0,
            "a snapshot failed");
}

struct task tasks[TASK_COUNT] = {
    {.name = "forks", .run = fork_a_child, .pause_ms = 100},
    {.name = "plugin loads", .run = load_a_plugin, .pause_ms = 5},
    {.name = "trims", .run = trim, .pause_ms = 50},
    {.name = "heaps destroyed", .run = levels_replace_one, .pause_ms = 5},
    {.name = "checks", .run = check, .pause_ms = 100},
    {.name = "flags",
     .run = flag,
     .pause_ms = 20,
     .needs_tracking = true,
     .times_when_switching = 24},
    {.name = "snapshots", .run = snapshot, .pause_ms = 500, .needs_tracking = true},
};
