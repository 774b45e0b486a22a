/* A lock that needs no set-up (zero is unlocked), never allocates and leaves errno alone.
 *
 * Lock order, outermost first:
 *   the tracker's gates, the tracker's locks, the stack module's locks,
 *   the list of thread heaps, a thread heap, the tree, the metadata pool.
 * A lock out of this order, or a second thread heap, is only ever tried. */
#pragma once

#include "os/base.h"

#include <stdatomic.h>

struct os_lock {
    _Atomic uint32_t state;
};

void os_lock(struct os_lock *lock);
bool os_try_lock(struct os_lock *lock);
void os_unlock(struct os_lock *lock);

/* True in a signal handler that interrupted this thread while it held, or waited for, a lock.
 * Such a handler must not wait for one. */
bool os_in_locked_section(void);

/* The forking thread holds every lock, and other libraries' fork handlers may allocate
 * meanwhile. While this is on, locking and unlocking by the calling thread do nothing. */
void os_set_holds_every_lock(bool holds);
bool os_holds_every_lock(void);

/* Sleeps while *word equals value; may return early. */
void os_wait(_Atomic uint32_t *word, uint32_t value);
void os_wake_all(_Atomic uint32_t *word);
