/* The solver slot: first fit in chunks that all threads share, and that are kept between steps. One
 * lock guards them, and no other is taken under it. */
#pragma once

#include "checks.h"

extern INTERNAL sumac_allocator solver_allocator;

/* Collecting frees the chunks that hold no block. Reserving then adds one of the first size. */
bool solver_reserve(void);
void solver_collect(void);

/* These are held around a fork. */
void solver_lock(void);
void solver_unlock(void);
