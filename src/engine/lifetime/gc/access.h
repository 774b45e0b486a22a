/* Which thread may use the collector, and when.
 *
 * Guarded threads share a lock that marking takes for itself. Lock order: that lock, the markers'
 * crew, the table. */
#pragma once

#include "../support.h"

enum access { ACCESS_GUARDED, ACCESS_OWNER };

/* Whether the call may go ahead; if not, that has been reported. The first thread to ask outside a
 * guard becomes the owner. A guarded call outside a guard goes ahead, but is reported if tracking.
 */
bool access_check(enum access access, const char *call);

/* Whether this thread is the owner, or has just become it. */
bool access_claim(void);
void access_give_up_ownership(void);

/* Shuts out guarded threads. False if one is inside and `wait` is not set, or if it is this one. */
bool access_exclude(bool wait);
void access_readmit(void);

/* Marks a thread that is running token streams, on which any call is a callback's mistake. */
void access_set_scanning(bool scanning);
bool access_is_scanning(void);
