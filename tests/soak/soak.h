/* The soak: workers that trade blocks and check their contents, and tasks that disturb them. */
#pragma once

#include "kit/pattern.h"

#include <stdatomic.h>

enum { WORKER_SLOTS = 512 };

struct holding {
    char *start;
    struct pattern pattern;
};

/* One thread's blocks. When it ends, its successor takes them over. */
struct worker {
    struct holding slots[WORKER_SLOTS];
    uint64_t random;
    uint64_t calls;
};

/* Makes at least this many heap calls. */
void worker_churn(struct worker *worker, uint64_t calls);
void worker_clear(struct worker *worker);

/* Checks and frees the blocks that are on their way between threads. */
void market_clear(void);

/* Destroys one of the heaps that the workers share, with the blocks in it, and makes another. */
void levels_replace_one(void);
void levels_end(void);

struct task {
    const char *name;
    void (*run)(void);
    unsigned pause_ms;
    bool needs_tracking;
    unsigned times_when_switching; /* at least so many more */
    _Atomic unsigned times;
};

enum { TASK_COUNT = 7 };
extern struct task tasks[TASK_COUNT];
extern const char *plugin_path;
extern bool switches_levels; /* before each flag */

void require_sound_heap(void);
