/* The settings of one workload of the sweep. harness/generator.py chooses them, and says what each
 * one means. They are read once, before any thread starts. A setting that is left out is 0. */
#pragma once

#include <stddef.h>

enum { MOST_THREADS = 64, MOST_COLUMNS = 64 };

enum order { RANDOM, YOUNG, QUEUE, COMPACT, BURST, REVERSED_BURST, SHUFFLED_BURST };
enum call { MALLOC, CALLOC, ALIGNED, SHRINK, GROW_BY_HALF, GROW_BY_STEPS };
enum touched { ENDS, EIGHTH, PAGES, BYTES, ONLY_READ };
enum sharing { BUSY, TURNS, HAND_OVER, TABLE };

struct plan {
    size_t seed, least, doublings, live, steps, phases, shift, alignment, small, threads;
    size_t order, call, touched, sharing;
    size_t walks, columns, room, percent, rise, table;
};

extern struct plan plan;

/* Fills in `plan` from the workload's argument, or ends the program with a message. */
void read_plan(void);
