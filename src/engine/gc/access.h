/* Decides which thread may use the collector, and when.
 *
 * Threads between sumac_gc_enter and sumac_gc_leave hold a read lock, and marking stops the world
 * by taking it for writing. The lock order is that lock, the mark workers' lock, then the
 * table's. */
#pragma once

#include "../common/misuse.h"

enum access { ACCESS_GUARDED, ACCESS_OWNER };

/* Returns whether the call may go ahead, and reports it if not. The first thread to ask outside a
 * guard becomes the owner. A guarded call that another thread makes outside a guard is allowed, but
 * is reported while tracking. */
bool access_check(enum access access, const char *call);

/* Makes this thread the owner if there is none, and returns whether it is the owner. */
bool access_try_own(void);
void access_give_up_ownership(void);

/* Keeps guarded threads out. Fails if this thread is in a guard, or if another is and not
 * `wait`. */
bool access_stop_world(bool wait);
void access_resume_world(void);

/* A thread is scanning while it follows objects' fields. Its callbacks must not call the
 * collector. */
void access_set_scanning(bool scanning);
bool access_is_scanning(void);
