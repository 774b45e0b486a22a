/* session FILE...: a game whose churn, peak and timeline are known. It saves a snapshot at the end
 * of each of its levels. Tests also build it with -DCHANGED, which moves its lines, renumbers its
 * code and keeps 3 MB more in load_music. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sumac/sumac.h>
#include <sys/mman.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static
#ifdef CHANGED
#line 500
enum { TRACKS = 5 };
#else
enum { TRACKS = 2 };
#endif
enum { MB = 1 << 20, FRAMES = 200, PAUSE_US = 60000, WORKERS = 3, VERTICES = 40000 };

static void *volatile music[TRACKS], *volatile particles[7], *volatile sink;
static pthread_barrier_t all_decoded;

static void *filled(void *block, size_t size) {
    if (!block) abort();
    return memset(block, 1, size);
}

STEP void load_music(void) {
    sumac_set_tag(sumac_tag_named("audio"));
    for (int i = 0; i < TRACKS; i++) music[i] = filled(malloc(MB), MB);
    sumac_set_tag(0);
}

/* Together the workers hold 24,000,000 bytes, for a moment. */
STEP void *decode_mesh(void *unused) {
    void **last = NULL;
    for (int i = 0; i < VERTICES; i++) {
        void **vertex = filled(malloc(200), 200);
        *vertex = last;
        last = vertex;
    }
    pthread_barrier_wait(&all_decoded);
    usleep(PAUSE_US);
    for (void **next; last; last = next) {
        next = *last;
        free(last);
    }
    return unused;
}

STEP void load_meshes(void) {
    pthread_t workers[WORKERS];
    pthread_barrier_init(&all_decoded, NULL, WORKERS);
    for (int i = 0; i < WORKERS; i++)
        if (pthread_create(&workers[i], NULL, decode_mesh, NULL)) abort();
    for (int i = 0; i < WORKERS; i++) pthread_join(workers[i], NULL);
}

STEP void format_labels(void) {
    for (int i = 0; i < 50; i++) free(sink = malloc(40));
}

/* Each lives until the next frame. */
STEP void emit_particles(void) {
    for (int i = 0; i < 7; i++) {
        free(particles[i]);
        particles[i] = malloc(300);
    }
}

STEP void build_draw_list(void) {
    void *list = NULL;
    for (size_t size = 1000; size <= 10000; size += 1000) sink = list = realloc(list, size);
    free(list);
}

/* As a C++ vector does. */
STEP void push_events(void) {
    for (size_t size = 8; size <= 128; size *= 2) {
        void *old = size > 8 ? sink : NULL;
        sink = malloc(size);
        free(old);
    }
    free(sink);
}

STEP void autosave(void) {
    free(sink = malloc(5000));
}

STEP void run_script(size_t size) {
    sink =
        filled(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
}

int main(int argc, char **argv) {
    const char *script_mb = getenv("SCRIPT_MB");
    load_music();
    usleep(PAUSE_US);
    sumac_flag_with_label("loading");
    load_meshes();
    usleep(PAUSE_US);
    for (int level = 1; level < argc; level++) {
        sumac_mark_frame();
        sumac_flag_with_label("playing");
        for (int frame = 0; frame < FRAMES; frame++) {
            format_labels();
            emit_particles();
            build_draw_list();
            push_events();
            if (frame % 10 == 0) autosave();
            sumac_mark_frame();
        }
        if (script_mb) run_script(strtoul(script_mb, NULL, 10) * MB);
        if (sumac_write_snapshot(argv[level], 0)) return 1;
    }
    return 0;
}
