/* Transparent huge pages, and purging around them. There is no lock: the caller holds the memory.
 *
 * A huge fault is several times quicker than the 512 small faults that it replaces. But it wastes
 * whatever the game does not touch, and it can take milliseconds if the kernel must compact memory
 * or a hypervisor must back it. So the heap maps its pages with huge pages off, and with
 * huge_pages=auto a game's own touch never takes a huge fault. The heap turns huge pages on only
 * while it faults some in itself, and that memory stays huge afterwards. local/forecast.h decides
 * when.
 *
 * With huge_pages=on, every block counts as dense, and huge pages stay on so that any first touch
 * takes the huge fault. They are turned off before a purge, or khugepaged would fill the purged
 * part again. The address map has a count for each huge OS page that may be whole. */
#pragma once

#include "heap/backend/span.h"

/* Faults in a region that is zero. It uses huge OS pages where whole ones fit, if the kernel has
 * any. */
void huge_pages_fault_in(struct region region);

/* Like huge_pages_fault_in, for a thread that is in a hurry. `whole` consists of whole huge OS
 * pages. If one of them is slower than small faults would have been, this sets *stalled and stops.
 * Returns the end of what it faulted in. */
char *huge_pages_fault_in_while_quick(struct region whole, bool *stalled);

/* For huge_pages=on: lets the first touch of each whole huge OS page in the region fault it in. */
void huge_pages_allow(struct region region);

/* Call this before a region is unmapped or moved. huge_pages_purge calls it by itself. */
void huge_pages_forget(struct region region);

/* Gives whole OS pages back to the kernel. False if it refuses, and the contents stay. */
bool huge_pages_purge(struct region region);
