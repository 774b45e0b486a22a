/* Whose code is at a return address: the game's, or that of a runtime or a system library.
 *
 * Each module's functions are indexed when the module is first asked about. There is no lock, and
 * no call uses malloc or changes errno. Call stack_start_unwinder first. */
#pragma once

#include "base/base.h"

/* If a function has several names, the one with the highest role counts. */
enum role {
    ROLE_GAME,
    ROLE_RUNTIME, /* keeps for itself what it and its callees allocate */
    ROLE_INNER,   /* a runtime's helper, which serves whichever of its functions called it */
    ROLE_GIVER,   /* it hands what it allocates to its caller, as strdup does */
    ROLE_WRAPPER, /* a part of the allocator, such as the game's operator new */
};
enum { ROLE_BITS = 3 };

/* *may_keep says whether the caller may cache the answer until Sumac's __cxa_finalize is next
 * called. It is true if the module cannot be unloaded, or is sure to call that function when it
 * is. */
enum role roles_find(uintptr_t return_address, bool *may_keep);
