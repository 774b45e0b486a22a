/* game SEED: plays the game that the seed describes, and saves 1.snap, 2.snap, 3.snap and its
 * history. Then it prints a line, and waits for the end of its input.
 *
 * The main thread conducts. It changes the level, flags and saves only while the workers rest, but
 * ends frames and destroys heaps while they work. */
#include "jobs.h"
#include "kit/random.h"
#include "kit/require.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sumac/probe.h>
#include <unistd.h>

enum { MOST_WORKERS = 80, SNAPSHOTS = 3, END = JOB_KINDS };

static struct worker {
    pthread_t thread;
    sem_t told;
    struct job job;
} workers[MOST_WORKERS];
static sem_t finished;

static uint64_t random_state;
static unsigned worker_count;
static bool marks_frames;
static unsigned levels; /* a bit for each that may be used */

static unsigned below(unsigned bound) {
    return random_below(&random_state, bound);
}

/* What a job has left on the stack would make a lost block seem held. */
static __attribute__((noinline)) void scrub_stack(void) {
    char used[32768];
    explicit_bzero(used, sizeof used);
}

static void *work(void *context) {
    struct worker *worker = context;
    this_worker = (uint8_t)(worker - workers);
    for (;;) {
        while (sem_wait(&worker->told) != 0) continue;
        if ((unsigned)worker->job.kind == END) return NULL;
        do_job(worker->job);
        scrub_stack();
        sem_post(&finished);
    }
}

static void start_worker(struct worker *worker) {
    sumac_begin_internal();
    MUST(pthread_create(&worker->thread, NULL, work, worker) == 0);
    sumac_end_internal();
}

static void tell(struct worker *worker, struct job job) {
    worker->job = job;
    sem_post(&worker->told);
}

static void await_jobs(unsigned count) {
    while (count) count -= sem_wait(&finished) == 0;
}

static void replace_worker(struct worker *worker) {
    tell(worker, (struct job){.kind = (enum job_kind)END});
    MUST(pthread_join(worker->thread, NULL) == 0);
    start_worker(worker);
}

static void record(enum event_kind kind, uint64_t began_ns, uint64_t size) {
    history_add((struct event){began_ns, history_now(), size, .kind = kind});
}

static void end_frame(void) {
    if (!marks_frames) return;
    uint64_t began_ns = history_now();
    sumac_mark_frame();
    record(FRAME, began_ns, 0);
}

static void set_level(sumac_tracking level) {
    uint64_t began_ns = history_now();
    MUST(sumac_set_tracking(level));
    record(LEVEL, began_ns, level);
}

static void flag(void) {
    if (!sumac_is_tracking()) return;
    uint64_t began_ns = history_now();
    sumac_flag_current_allocs();
    record(FLAG, began_ns, 0);
}

static void save_snapshot(unsigned number) {
    uint64_t began_ns = history_now();
    MUST(sumac_write_snapshot((char[]){(char)('0' + number), '.', 's', 'n', 'a', 'p', 0}, 0) == 0);
    record(SNAPSHOT, began_ns, 0);
}

static struct job any_job(unsigned most_calls) {
    return (struct job){below(JOB_KINDS), random_next(&random_state),
                        below(SITES),     1 + below(most_calls),
                        below(4) * 512,   1,
                        1 + below(1024)};
}

static void run_alone(struct job job) {
    tell(&workers[below(worker_count)], job);
    await_jobs(1);
}

/* `doomed` is destroyed meanwhile, unless it is the default heap. */
static void run_together(struct job job, bool are_alike, struct game_heap doomed) {
    unsigned count = 1 + below(worker_count), first = below(worker_count);
    job.stride = count;
    job.calls = job.calls / count + 1;
    job.count = job.count / count + 1;
    for (unsigned i = 0; i < count; i++, job.first++) {
        tell(&workers[(first + i) % worker_count], job);
        job.random = random_next(&random_state);
        if (!are_alike) job.kind = below(JOB_KINDS), job.site = below(SITES);
    }
    if (doomed.serial) destroy_heap(doomed);
    for (unsigned frames = below(4); frames--; usleep(below(300))) end_frame();
    await_jobs(count);
}

/* One job moves from worker to worker, and another runs now and then. */
static void play_frames(void) {
    struct job each_frame = any_job(4), sometimes = any_job(20);
    each_frame.kind = JOB_SCRATCH;
    if (sometimes.kind == JOB_OTHER) sometimes.calls = 1;
    for (unsigned frames = 1 + below(120), every = 2 + below(20); frames--; end_frame()) {
        run_alone(each_frame);
        if (frames % every == 0) run_alone(sometimes);
    }
}

static void change_level(void) {
    unsigned level = below(4);
    if (levels >> level & 1) set_level(level);
}

/* The new heap is made first or last, so that it sometimes takes over the old one's number. */
static void replace_heap(void) {
    struct game_heap *heap = &heaps[1 + below(HEAPS - 1)], old = *heap;
    bool is_destroyed_first = below(2);
    forget_blocks_in(old);
    if (is_destroyed_first) destroy_heap(old);
    *heap = create_heap();
    if (!is_destroyed_first) run_together(any_job(1500), below(2), old);
}

static void play_scene(void) {
    unsigned choice = below(style.has_heaps ? 24 : 20);
    if (choice < 6)
        run_alone(any_job(1200));
    else if (choice < 11)
        run_together(any_job(1500), below(2), heaps[0]);
    else if (choice < 13)
        play_frames();
    else if (choice < 15)
        flag();
    else if (choice < 17)
        change_level();
    else if (choice < 18)
        replace_worker(&workers[below(worker_count)]);
    else if (choice < 20)
        usleep(below(20000));
    else
        replace_heap();
}

/* Of every EXCESSES seeds, 3 go past one of the profile's bounds. One makes more flags than are
 * kept, one has more stacks than there are accounts, and one plays until points are merged. */
enum excess { MANY_FLAGS = 1, MANY_STACKS, LONG_SESSION, EXCESSES = 100 };

static void play_to_excess(enum excess excess) {
    for (unsigned flags = excess == MANY_FLAGS ? 4500 : 0; flags--; flag()) {
        struct job job = any_job(3);
        if (job.kind != JOB_GROW && !below(4)) run_alone(job);
    }
    for (unsigned round = 0; excess == MANY_STACKS && round < 9; round++) {
        struct job job = {JOB_LOAD, random_next(&random_state), 0, 20000, 8192, 1, 20000};
        run_alone(job);
        flag();
    }
    for (unsigned steps = excess == LONG_SESSION ? 1200 : 0; steps--; usleep(7000)) {
        struct job job = any_job(30);
        if (job.kind != JOB_OTHER) run_alone(job);
        end_frame();
    }
}

static void choose_style(uint64_t seed) {
    enum { OFF = 1, SAMPLE = 2, LEAKS = 4, FULL = 8 };
    static const unsigned level_sets[] = {LEAKS,
                                          FULL,
                                          LEAKS | FULL,
                                          LEAKS | FULL,
                                          OFF | LEAKS | FULL,
                                          OFF | LEAKS,
                                          SAMPLE,
                                          OFF | SAMPLE | LEAKS | FULL};
    static const unsigned worker_counts[] = {1, 1, 2, 3, 4, 8, 24, MOST_WORKERS};
    random_state = seed;
    levels = level_sets[seed % 8];
    worker_count = worker_counts[below(8)];
    marks_frames = below(4);
    style = (struct style){seed, seed % EXCESSES == MANY_STACKS ? 19 : below(11), levels & SAMPLE,
                           seed % 5 != 0};
}

int main(int count, char **words) {
    MUST(count == 2);
    choose_style(strtoull(words[1], NULL, 10));
    history_now();
    name_tags();
    for (unsigned i = 1; style.has_heaps && i < HEAPS; i++) heaps[i] = create_heap();
    sumac_announce_probe(SUMAC_PROBE_GPU);
    for (unsigned i = 0; i < worker_count; i++) start_worker(&workers[i]);
    /* With SUMAC_OPTIONS, it is tracked from the start. */
    if (!sumac_is_tracking()) run_alone(any_job(500));
    set_level((sumac_tracking)__builtin_ctz(levels & ~1U));
    flag();
    for (unsigned snapshot = 1; snapshot <= SNAPSHOTS; snapshot++) {
        for (unsigned scenes = 3 + below(12); scenes--;) play_scene();
        if (snapshot == 2) play_to_excess(style.seed % EXCESSES);
        if (!below(4)) flag();
        save_snapshot(snapshot);
    }
    history_save("history");
    char ignored;
    MUST(write(STDOUT_FILENO, "played\n", 7) == 7);
    while (read(STDIN_FILENO, &ignored, 1) > 0) continue;
}
