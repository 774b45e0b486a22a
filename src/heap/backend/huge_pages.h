/* Transparent huge pages, and purging around them. There is no lock: the caller holds the memory.
 *
 * Pages are mapped with huge pages off, so a game's own touch never takes a huge fault. Huge pages
 * are turned on only while the heap itself faults some in, and they stay huge afterwards. With the
 * option huge_pages=on they are left on, and are turned off before a purge, or khugepaged would
 * fill the purged part again. The address map has a count for each huge OS page that may be whole.
 */
#pragma once

#include "heap/backend/span.h"

/* Faults in a region that is zero, as huge OS pages where whole ones fit and the kernel has some.
 * That takes a tenth of the time of the small faults, unless the kernel must compact memory or a
 * hypervisor must back it. Then a single huge fault can take milliseconds. */
void huge_pages_fault_in(struct region region);

/* The same for whole huge OS pages, for a thread that is in a hurry. It stops after one that was
 * slower than small faults would have been, and sets *stalled. Returns how far it got. */
char *huge_pages_fault_in_while_quick(struct region whole, bool *stalled);

/* For huge_pages=on: lets the first touch of each whole huge OS page in the region fault it in. */
void huge_pages_allow(struct region region);

/* Call this before a region is unmapped or moved. Purging does so itself. */
void huge_pages_forget(struct region region);

/* Gives whole OS pages back to the kernel. False if it refuses, and the contents stay. */
bool huge_pages_purge(struct region region);
