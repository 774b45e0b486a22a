/* The solver slot: first fit in chunks that all threads share, and that are kept between steps. One
 * lock guards them, and no other is taken under it. */
#pragma once

#include "checks.h"

extern INTERNAL sumac_allocator solver_allocator;

/* solver_collect frees the chunks that hold no block. solver_reserve does so too, and then adds one
 * chunk of first_sizes.solver bytes. */
bool solver_reserve(void);
void solver_collect(void);

/* The fork handlers hold the lock, so that the child does not find it taken. */
void solver_lock(void);
void solver_unlock(void);
