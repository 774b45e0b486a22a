/* A frame loop, with the time that each frame spends getting, first touching and freeing memory.
 *
 * Frames are paced by the clock, so that allocators which purge by age do so during the run. */
#include "workload.h"

enum { FRAMES = 8000, FRAME_RATE = 2000 };
enum { ENTITIES = 20000, YOUNG = 1000, DEATHS = 300, TEMPORARIES = 1000 };
enum { PARTICLES = 3000, PARTICLE_PERIOD = 250, PARTICLE_LIFE = 60 };
enum { TEXTURES = 128, TEXTURE_ODDS = 16 };
enum { REGION_BLOCKS = 96000, REGION_STEP = 400, REGION_FRAMES = REGION_BLOCKS / REGION_STEP };
/* A region streams in, stays, streams out, and leaves its memory idle for over a second. */
enum { REGION_PERIOD = 4000, REGION_LEAVES = 1000 };

struct scene {
    void **entities, **temporaries, **particles, **textures, **region;
    uint64_t random, sum;
};

static size_t texture_size(uint64_t *random) {
    return spread_size(random, 16 * KB, 6);
}

static void update_entities(struct scene *scene) {
    for (int i = 0; i < TEMPORARIES; i++) {
        scene->temporaries[i] = make_block(game_size(&scene->random));
        if (i >= DEATHS) continue;
        uint32_t victim = random_below(&scene->random, i % 8 ? YOUNG : ENTITIES);
        scene->sum += replace_block(&scene->entities[victim], game_size(&scene->random));
    }
    scene->sum += drop_blocks(scene->temporaries, TEMPORARIES);
}

static void update_particles(struct scene *scene, int age) {
    if (age == 0)
        for (int i = 0; i < PARTICLES; i++) scene->particles[i] = make_block(96);
    if (age == PARTICLE_LIFE) scene->sum += drop_blocks(scene->particles, PARTICLES);
}

static void stream_texture(struct scene *scene) {
    if (random_below(&scene->random, TEXTURE_ODDS)) return;
    void **slot = &scene->textures[random_below(&scene->random, TEXTURES)];
    scene->sum += replace_block(slot, texture_size(&scene->random));
}

static void stream_region(struct scene *scene, int age) {
    if (age < REGION_FRAMES) {
        void **blocks = &scene->region[age * REGION_STEP];
        blocks[0] = make_block(texture_size(&scene->random));
        for (int i = 1; i < REGION_STEP; i++) blocks[i] = make_block(game_size(&scene->random));
    } else if (age >= REGION_LEAVES && age < REGION_LEAVES + REGION_FRAMES) {
        scene->sum += drop_blocks(&scene->region[(age - REGION_LEAVES) * REGION_STEP], REGION_STEP);
    }
}

static struct scene load_scene(void) {
    struct scene scene = {.entities = scratch(ENTITIES, sizeof(void *)),
                          .temporaries = scratch(TEMPORARIES, sizeof(void *)),
                          .particles = scratch(PARTICLES, sizeof(void *)),
                          .textures = scratch(TEXTURES, sizeof(void *)),
                          .region = scratch(REGION_BLOCKS, sizeof(void *)),
                          .random = 12};
    for (int i = 0; i < ENTITIES; i++) scene.entities[i] = make_block(game_size(&scene.random));
    for (int i = 0; i < TEXTURES; i++) scene.textures[i] = make_block(texture_size(&scene.random));
    return scene;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void report_frames(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    report("median_us", times[count / 2]);
    report("p99_us", times[count - 1 - count / 100]);
    report("p99.9_us", times[count - 1 - count / 1000]);
    report("worst_us", times[count - 1]);
}

uint64_t run_frames(void) {
    double *times = scratch(FRAMES, sizeof *times);
    struct scene scene = load_scene();
    for (int frame = 0; frame < FRAMES; frame++) {
        double start = now();
        update_entities(&scene);
        update_particles(&scene, frame % PARTICLE_PERIOD);
        stream_texture(&scene);
        stream_region(&scene, frame % REGION_PERIOD);
        times[frame] = (now() - start) * 1e6;
        while (now() < start + 1.0 / FRAME_RATE) continue;
    }
    report_frames(times, FRAMES);
    return scene.sum + drop_blocks(scene.entities, ENTITIES) +
           drop_blocks(scene.textures, TEXTURES);
}
