/* Solver memory: first fit in chunks that all threads share, under one lock that is taken last.
 * It is kept between steps. If a step needed several chunks, the next gets one as large as all. */
#pragma once

#include <sumac/allocator.h>

extern __attribute__((visibility("hidden"))) sumac_allocator solver_allocator;

/* Makes sure of a first chunk, and gives back those that hold no block. */
bool solver_reserve(void);
void solver_collect(void);

/* Around a fork. */
void solver_lock(void);
void solver_unlock(void);
