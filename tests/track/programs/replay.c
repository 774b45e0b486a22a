/* A deterministic game, to break in. Comments mark the lines that a break must name. */
#include "scenario.h"

#include <sumac/sumac.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile leaked;

static void spawn_enemy(int wave) {
    char *enemy = malloc(100 + wave); // enemy made
    if (wave == 3)
        leaked = enemy;
    else
        free(enemy);
}

static void play_level(void) {
    for (int wave = 0; wave < 6; wave++) {
        free(strdup("wave")); // title made
        spawn_enemy(wave);
    }
}

/* The argument is a number of allocations that shift all the later numbers. */
static void play(void) {
    for (size_t i = 0; i < argument; i++) free(malloc(1));
    if (getenv("HUNT")) sumac_flag_current_allocs();
    const char *number = getenv("BREAK_AT");
    if (number) sumac_set_break_alloc(strtoull(number, NULL, 10));
    if (getenv("HUNT")) sumac_dump_unflagged_allocs("/dev/null");
    play_level();
}

static void set_late_and_bad_breaks(void) {
    free(malloc(1));
    sumac_set_break_alloc(1);
    REQUIRE(!sumac_set_break("level.c", 0));
    REQUIRE(sumac_set_break(NULL, 0));
}

static void play_beside_child(void) {
    pid_t child = fork();
    if (child == 0) {
        free(malloc(777));
        exit(0);
    }
    REQUIRE(waitpid(child, NULL, 0) == child);
    play_level();
}

static void play_long(void) {
    for (int fd = 3; fd < 100; fd++) close(fd);
    REQUIRE(chdir("/") == 0);
    for (size_t i = 0; i < argument; i++) play_level();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(play),
        SCENARIO(set_late_and_bad_breaks),
        SCENARIO(play_beside_child),
        SCENARIO(play_long),
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
