/* What leaves the process: snapshots, dumps and the control socket. These are the calls that the
 * API layer makes, and only while tracking. */
#pragma once

#include "os/base.h"

/* Called once, with track=1, before the mode is chosen. False if this process is a child that
 * track_children=0 leaves out. The only call here that is made without tracking. */
bool export_may_track(void);

/* Called once, inside the first heap call, after track_start. Must not allocate. */
void export_start(void);

/* Called from the library's constructor, never from inside malloc. */
void export_construct(void);

/* Called in the child of a fork, once the heap and the tracker work again. */
void export_after_fork(void);

/* Called from the library's destructor. Arranges for the work of exit to follow every other
 * destructor. */
void export_destruct(void);
