/* Decides which thread may use the collector, and when. The collector's thread is called the owner.
 *
 * A thread that is between sumac_gc_enter and sumac_gc_leave is in a guard, and holds a read-write
 * lock for reading. Marking stops the world by taking that lock for writing. The lock order is the
 * guard's lock, then the mark workers' lock, then the table's lock. */
#pragma once

#include "../common/misuse.h"

enum access { ACCESS_GUARDED, ACCESS_OWNER };

/* Returns whether the public function named `call` may go ahead, and reports the mistake if not.
 * The first thread to ask from outside a guard becomes the owner. If another thread makes an
 * ACCESS_GUARDED call outside a guard, the call is allowed, but is reported while tracking. */
bool access_check(enum access access, const char *call);

/* Makes this thread the owner if there is none, and returns whether it is the owner. */
bool access_try_own(void);
void access_give_up_ownership(void);

/* Keeps other threads out of guards until access_resume_world. It fails if this thread is in a
 * guard. If another thread is in one, it waits when `wait` is true, and otherwise fails. */
bool access_stop_world(bool wait);
void access_resume_world(void);

/* A thread is scanning while it follows objects' fields. The game's callbacks must not call the
 * collector during that time. */
void access_set_scanning(bool scanning);
bool access_is_scanning(void);
