/* Flags. A flag records the last allocation number given out, and touches no block. A block with a
 * higher number is unflagged. Flags are added under tables_lock, in a critical section. */
#pragma once

#include "base/base.h"

enum { FLAG_LABEL_MAX = 64, FLAGS_KEPT = 4096 };

struct flag {
    uint64_t number;
    uint64_t time_ns;           /* since the game started */
    char label[FLAG_LABEL_MAX]; /* may be empty */
};

struct flag_counts {
    _Atomic uint64_t made, last_number, allocations_before; /* relaxed: they publish nothing */
};

/* To read the ring, hold tables_lock or stop the world. */
extern HIDDEN struct flag_table {
    struct flag_counts counts;
    struct flag ring[FLAGS_KEPT]; /* flag N, counted from 0, is at N % FLAGS_KEPT */
} flag_table;

/* `label` may be NULL. Returns the flag's number. */
uint64_t flag_now(const char *label, uint64_t time_ns);

/* The last flag's allocation number, and how many allocations came before that flag. Both are 0
 * until there is a flag. */
uint64_t flag_last_number(void);
uint64_t flag_allocations_before(void);

/* How many flags there have been, including those that are no longer in the ring. */
uint64_t flag_total(void);
