/* A pause holds every other thread out of Sumac for a moment, as a fork or a snapshot needs. It is
 * the only thing that a call to the heap waits for, so two rules make sure that it always ends:
 *
 * - The pausing thread blocks signals, so a garbage collector cannot stop it half way.
 * - Another thread may have been stopped while it held a lock. So an attempt to pause has a time
 *   limit, after which the pausing thread releases everything and lets the game run.
 *
 * No call changes errno. */
#pragma once

#include "os/lock.h"

enum { PAUSE_UNTIL_DONE = INT32_MAX };

/* Tries to pause, at most `attempts` times. `take_all` gets a longer time limit at each attempt,
 * and must hold either everything or nothing when it returns. If this returns true, the calling
 * thread holds every lock in the sense of os_set_holds_every_lock. A pause inside another pause
 * takes nothing, and always succeeds. */
bool os_begin_pause(bool (*take_all)(uint64_t limit_ns), int attempts);
void os_end_pause(void (*release_all)(void));

/* Threads that find a lock held by a pause wait at a gate. Zero is open. */
struct os_gate {
    /* Sequentially consistent: a thread that publishes something and then finds the gate open knows
     * that whoever closes the gate next will see what was published. */
    _Atomic uint32_t is_closed;
    _Atomic uint32_t waiting; /* relaxed: it is only a hint */
};

/* os_close_gate first waits if another thread has closed the gate. Call these two only from a
 * pause's `take_all` and `release_all`. */
void os_close_gate(struct os_gate *gate);
void os_open_gate(struct os_gate *gate);

/* Waits until the gate is open, and returns whether it had to wait. The pausing thread itself never
 * waits. */
bool os_wait_at_gate(struct os_gate *gate);
