/* The simulator's runtime, which stands in for ThreadSanitizer's and for the parts of libc that
 * wait or tell the time.
 *
 * Only the thread whose turn it is runs, so nothing here needs a lock. The semaphore that hands
 * the turn over orders all memory. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One bit for each in a cache line's state. The workload's threads may be at most MOST_CORES, which
 * leaves room for the first thread and the allocator's own. */
enum { MOST_THREADS = 127, MOST_CORES = 120 };

#define NEVER UINT64_MAX
#define CALLER __builtin_return_address(0)

__attribute__((noreturn)) void runtime_fail(const char *what);

/* turns.c: each thread has a simulated clock, and the thread that is furthest behind runs next. */

/* The number of simulated cores and the seed. Both come from the environment, because an allocator
 * may ask before main. */
unsigned core_count(void);
uint64_t simulation_seed(void);

/* The calling thread's number, or -1 if it does not take turns: before the runtime has started, and
 * once the thread's function has returned. */
int current_thread(void);

/* Simulated nanoseconds. No thread ever reads a time before one that another thread has read. */
uint64_t simulated_now(void);

/* Advances the calling thread's clock. spend ends the turn only if its slice is used up. */
void spend(uint64_t nanoseconds);
void spend_and_yield(uint64_t nanoseconds);

/* Sleeps until the deadline, or until `wake` names the same address. True if it was woken. */
bool sleep_until(uint64_t deadline, const void *address);
int wake(const void *address, int most);

typedef int thread_creator(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int create_in_turns(thread_creator *create, pthread_t *thread, const pthread_attr_t *attributes,
                    void *(*run)(void *), void *argument);

/* lines.c: which threads hold each cache line, and how often a line has moved. */

/* An access by the allocator's instruction before `code`. Other threads may run first. */
void allocator_access(const volatile void *start, size_t size, bool writes, const void *code);

/* The workload's write to a byte of a block that it has just been given. */
void block_write(const void *address);

/* The workload's read of a block before it frees it. The thread gets a copy of the line, but no
 * move is counted, because no allocator could have avoided it. */
void block_read(const void *address);

/* The kernel has taken these OS pages away, so no cache holds them. */
void forget_lines(uintptr_t start, size_t size);

/* Sets every count to zero. The lines stay where they are. */
void reset_counts(void);

/* Prints the totals, and the moves at each code address, for bench/cores/count to read. */
void print_counts(void);
