/* Transparent huge pages, and purging around them. There is no lock: the caller holds the memory.
 *
 * Pages are mapped with huge pages off. They are turned on only for whole huge OS pages that are
 * about to be filled, and off again before any part of one is purged, or khugepaged would refill
 * it. The address map has a flag for each huge OS page in which they are on.
 *
 * A huge fault takes a quarter of the time of its small ones, unless the kernel must compact memory
 * or a hypervisor must back it. Then it takes longer than they would, and the heap backs off. */
#pragma once

#include "heap/backend/span.h"

/* Whether to use them for the next new memory. */
bool huge_pages_are_wanted(void);

/* Counts new memory that did without them, towards the end of a backoff. */
void huge_pages_note_small(size_t bytes);

/* Turning them on takes whole huge OS pages. Turning them off covers all that the region meets. */
void huge_pages_turn_on(struct region region);
void huge_pages_turn_off(struct region region);

/* Faults in one huge OS page that is zero, by small pages if it must. False if it was not quick. */
bool huge_pages_fault_in(char *start);

/* Gives whole OS pages back to the kernel. False if it refuses, and the contents stay. */
bool huge_pages_purge(struct region region);
