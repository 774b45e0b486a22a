/* The threads that help to mark. A busy marker sets work out when others are hungry; the lock
 * guards that work and the counts. A helper that the system is slow to wake is not waited for. */
#pragma once

#include "marker.h"

enum { MOST_MARKERS = 64 };

/* Marks all that the leader's stack leads to, with up to `helpers` other threads, and adds their
 * marks to SET_MARKED. With too little memory or too few threads it uses fewer. */
void crew_mark(struct marker *leader, unsigned helpers);

void crew_stop(void);
