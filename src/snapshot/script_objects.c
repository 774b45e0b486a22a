#include "snapshot/script_objects.h"

#include "os/clock.h"
#include "os/process/helper.h"
#include "os/syscall.h"

#include <sys/mman.h>

enum {
    MOST_WALKERS = 4,
    STEP_SIZE = 116,
    /* A walker that reports nothing for this long is taken to hang. With much less, a walker would
     * be killed while it read past a large table of numbers, or of objects that it had reported
     * already. */
    PATIENCE_MS = 3000,
    POLL_NS = 1000000,
    KNOWN_STEPS = 1 << 12,
};

/* Each slot changes once, from NULL. Sequentially consistent. */
static sumac_script_walker_fn *_Atomic walkers[MOST_WALKERS];

bool script_objects_add_walker(sumac_script_walker_fn *walker) {
    for (size_t i = 0; i < MOST_WALKERS; i++) {
        sumac_script_walker_fn *present = NULL;
        if (atomic_compare_exchange_strong(&walkers[i], &present, walker) || present == walker)
            return true;
    }
    return false;
}

struct report {
    uint64_t address;
    uint32_t holder; /* counts from 1; 0 for a root */
    char step[STEP_SIZE];
};

/* A ring in memory that the walker's process shares with the copy that writes the snapshot. So what
 * the walker has reported survives its crash. Each side advances one counter, with release, which
 * pairs with the other side's acquire. */
struct report_ring {
    _Atomic uint32_t reported, taken;
    struct report reports[1 << 13];
};

static uint32_t report(const void *address, uint32_t holder, const char *step, void *context) {
    struct report_ring *ring = context;
    uint32_t count = LOAD_RELAXED(ring->reported);
    while (count - atomic_load_explicit(&ring->taken, memory_order_acquire) ==
           COUNT_OF(ring->reports))
        os_sleep_ns(POLL_NS);
    struct report *next = &ring->reports[count % COUNT_OF(ring->reports)];
    next->address = (uintptr_t)address;
    next->holder = holder;
    size_t length = step ? strnlen(step, STEP_SIZE - 1) : 0;
    *(char *)mempcpy(next->step, step ?: "", length) = '\0';
    atomic_store_explicit(&ring->reported, count + 1, memory_order_release);
    return count + 1;
}

/* Runs the walker in the further copy. A write to shared memory would reach the game, so shared
 * memory is made read-only first, and such a write ends the walker. */
static _Noreturn void walk(const struct builder *builder, sumac_script_walker_fn *walker,
                           struct report_ring *ring) {
    ARRAY_EACH (const struct area, area, &builder->subject->layout.areas) {
        /* ENOMEM says that the copy lacks the area. The ring may then have its place. */
        bool has_ring = area->start < (uintptr_t)(ring + 1) && (uintptr_t)ring < area->end;
        if (area->shared && area->writable && !has_ring &&
            os_syscall(SYS_mprotect, area->start, area->end - area->start, PROT_READ) != 0 &&
            errno != ENOMEM)
            helper_exit(errno);
    }
    walker(report, builder->job->flags & CONTROL_CONTENTS, ring);
    helper_exit(0);
}

struct listing {
    struct builder *builder;
    uint64_t first;                    /* the index of the present walker's first object */
    uint32_t known_steps[KNOWN_STEPS]; /* texts, by their hash */
};

/* Most steps are the same few fields and indexes. */
static uint32_t text_of_step(struct listing *listing, const char *step) {
    struct tables *tables = &listing->builder->tables;
    uint64_t hash = 0;
    for (const char *at = step; *at; at++) hash = hash_mix(hash, (unsigned char)*at);
    uint32_t *known = &listing->known_steps[hash % KNOWN_STEPS];
    if (tables->strings.failed) return 0;
    if (strcmp(array_at(&tables->strings, *known), step) != 0) *known = tables_text(tables, step);
    return *known;
}

/* Returns whether there was any report. */
static bool take_reports(struct listing *listing, struct report_ring *ring) {
    uint32_t first = LOAD_RELAXED(ring->taken);
    uint32_t end = atomic_load_explicit(&ring->reported, memory_order_acquire);
    for (uint32_t at = first; at != end; at++) {
        const struct report *next = &ring->reports[at % COUNT_OF(ring->reports)];
        bool has_holder = next->holder && next->holder <= at;
        struct snapshot_object object = {
            next->address, has_holder ? (uint32_t)listing->first + next->holder - 1 : SNAPSHOT_NONE,
            text_of_step(listing, next->step)};
        writer_add(&listing->builder->writer, &object, 1);
    }
    atomic_store_explicit(&ring->taken, end, memory_order_release);
    return end != first;
}

static void run_walker(struct listing *listing, sumac_script_walker_fn *walker) {
    struct report_ring *ring = (struct report_ring *)os_syscall(
        CALL_MMAP, 0, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (ring == MAP_FAILED) return;
    listing->first = listing->builder->writer.section.count;
    pid_t process = helper_fork(-1);
    if (process == 0) walk(listing->builder, walker, ring);
    if (process > 0) {
        for (uint64_t last_ms = os_coarse_now_ms();
             !helper_has_ended(process) && os_coarse_now_ms() - last_ms < PATIENCE_MS;)
            if (take_reports(listing, ring))
                last_ms = os_coarse_now_ms();
            else
                os_sleep_ns(POLL_NS);
        helper_wait_at_most(process, 0);
        take_reports(listing, ring);
    }
    os_syscall(SYS_munmap, ring, sizeof *ring);
}

void script_objects_write(struct builder *builder) {
    /* Only a copy comes here, and it has one thread, whose stack may be small. */
    static struct listing listing;
    if (!walkers[0]) return;
    listing.builder = builder;
    writer_begin_section(&builder->writer, SNAPSHOT_OBJECTS, sizeof(struct snapshot_object));
    for (size_t i = 0; i < MOST_WALKERS && walkers[i]; i++) run_walker(&listing, walkers[i]);
    writer_end_section(&builder->writer);
}
