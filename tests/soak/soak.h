/* The soak: workers that trade blocks and check their contents, and chores that disturb them. */
#pragma once

#include "kit/pattern.h"

#include <stdatomic.h>

enum { HOARD_SLOTS = 512 };

struct holding {
    char *start;
    struct pattern pattern;
};

/* One thread's blocks. When it ends, its successor takes them over. */
struct hoard {
    struct holding slots[HOARD_SLOTS];
    uint64_t random;
    uint64_t calls;
};

/* Makes at least this many heap calls. */
void hoard_churn(struct hoard *hoard, uint64_t calls);
void hoard_clear(struct hoard *hoard);

/* Checks and frees the blocks that are on their way between threads. */
void market_clear(void);

struct chore {
    const char *name;
    void (*run)(void);
    unsigned pause_ms;
    bool needs_tracking;
    _Atomic unsigned times;
};

enum { CHORE_COUNT = 6 };
extern struct chore chores[CHORE_COUNT];
extern const char *plugin_path;

void require_sound_heap(void);
