/* Seeded calls of every kind to the heap and to mmap. Actors free each other's blocks, and check
 * what is in them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct actor {
    uint64_t random;
    uint64_t allocations, frames; /* how many it has made */
    char *mapping;
    size_t mapped_bytes;
};

void actors_start(void);

/* A few calls, none of which should ever sleep. */
void actor_play(struct actor *actor);

/* A trim or a call for statistics. Those may wait a while for a stopped thread. */
void actor_tidy(struct actor *actor);

/* Frees every block that actors have left. */
void actors_finish(void);
