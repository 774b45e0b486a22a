/* A lock that no thread has to wait for. A thread that finds it held leaves its work in parcels,
 * and the lock's next holder does that work first, in the order in which it was left. Call these in
 * a critical section. No call changes errno. */
#pragma once

#include "track/threads/safepoint.h"

struct backlog {
    struct os_lock lock;
    struct parcel *_Atomic waiting; /* newest first; pushes release, and the holder acquires */
};

enum { BACKLOG_ITEM_MAX = 240 };

/* Runs under the lock, on any thread. One job's items may come in several calls, with no other
 * job's between them. */
typedef void backlog_work_fn(const void *items, size_t count, bool is_last);

/* Does the work now, or copies the items for later. False, with nothing done, if there is no memory
 * for that, or in a signal handler that interrupted Sumac. */
bool backlog_do(struct backlog *backlog, backlog_work_fn *work, const void *items, size_t item_size,
                size_t count);

/* Takes the lock as os_lock_unless_stalled does, and then does the work that is waiting. It may
 * wait, so a call to the heap must not use it. Release the lock with os_unlock. */
bool backlog_lock(struct backlog *backlog);
