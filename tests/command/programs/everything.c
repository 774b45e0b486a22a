/* everything FILE...: a game that gives every part of the HTML page something to show. It saves a
 * snapshot after each level, and with CRASH set it then crashes. */
#include <stdlib.h>
#include <string.h>
#include <sumac/probe.h>
#include <sumac/sumac.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static
enum { MB = 1 << 20, PAUSE_US = 40000, SOUNDS = 300, SPIKE_MB = 20 };

static void *volatile sink, *volatile sounds;

STEP void load_sounds(void) {
    sumac_set_tag(sumac_tag_named("audio"));
    for (int i = 0; i < SOUNDS; i++) {
        void **sound = calloc(1, 4000);
        if (!sound) abort();
        *sound = sounds;
        sounds = sound;
    }
    sumac_set_tag(0);
}

STEP void lose_paths(void) {
    for (int i = 0; i < 500; i++) sink = calloc(1, 1000);
    sink = NULL;
}

STEP void upload_texture(uint64_t level) {
    sumac_register_gpu_object("GL texture", level, 3 * (uint64_t)MB);
    sink = NULL;
}

STEP void unpack_archive(void) {
    void *volatile pieces[SPIKE_MB];
    for (int i = 0; i < SPIKE_MB; i++) pieces[i] = malloc(MB);
    usleep(PAUSE_US);
    for (int i = 0; i < SPIKE_MB; i++) free(pieces[i]);
}

/* Stale stack frames may still hold a lost block's address, which would make it look held. */
STEP void wipe_stack(void) {
    char below[1 << 16];
    explicit_bzero(below, sizeof below);
}

int main(int argc, char **argv) {
    sumac_announce_probe(SUMAC_PROBE_GPU);
    usleep(PAUSE_US);
    unpack_archive();
    usleep(PAUSE_US);
    for (int level = 1; level < argc; level++) {
        load_sounds();
        lose_paths();
        upload_texture(level);
        wipe_stack();
        if (sumac_write_snapshot(argv[level], 0)) return 1;
    }
    if (getenv("CRASH")) *(volatile int *)sink = 1;
    return 0;
}
