/* Runs a few threads of the heap's real code in every order.
 *
 * The heap and the scenarios are compiled with -fsanitize=thread and linked without its runtime, so
 * that each of their memory accesses calls hooks.c. Threads are coroutines. They are switched
 * before each atomic operation on a contended address, and a depth-first search tries every thread
 * at every such point, undoing its writes on the way back and skipping states seen before.
 *
 * Atomics are explored as sequentially consistent. Their memory orders are checked in another way:
 * two plain accesses that conflict must be ordered by a release and an acquire. A stale value
 * from a relaxed load is never tried.
 *
 * A deadlock, a race, a changed block or a complaint from the heap's validator fails the run, and
 * the order that led to it is printed. States are told apart by a 64-bit hash. */
#pragma once

#include "base/base.h"

enum { THREADS = 3 };

struct scenario {
    const char *name;
    void (*prepare)(void);
    void (*threads[THREADS])(void);
    void (*check)(void); /* at the end of every interleaving */

    /* Where there are too many orders, only those are tried in which a thread that could have gone
     * on is switched out at most this often. 0 is no bound. */
    unsigned most_preemptions;
};
extern const struct scenario scenarios[];
extern const size_t scenario_count;

/* Runs something as one of the threads, while preparing or checking. */
void as_thread(int thread, void (*action)(void));

/* Ends the search, and prints the order that led here. */
_Noreturn void explorer_fail(const char *format, ...) PRINTF_LIKE(1, 2);

/* What libc and the kernel do as the calling thread ends. */
void system_run_destructors(void);
void system_end_thread(void);

/* Has a purge or an unmapping of this word count as a write of zero. */
void system_watch(uint64_t *word);

/* The clock stands still, except for this. Call it only while preparing. */
/* From now on, the heap finds that the game has not written the OS pages that it asks about. */
void system_leave_samples_unwritten(void);

void system_let_seconds_pass(int seconds);
