/* Threads: who they are, how they are scheduled, where their memory lies and when they have ended.
 * There is no lock, and no call changes errno. Only those that say so allocate. */
#pragma once

#include "base/base.h"

struct os_thread_id {
    int process;
    int thread;
};

int os_process_id(void);
struct os_thread_id os_this_thread(void);

/* These record the processors and the priority that the process started with, before the game pins
 * a thread or changes its priority. Sumac's threads and helpers run with this "usual scheduling",
 * so a game that pins its own thread does not pin them. Call os_note_processors once during
 * start-up, before anything reads the processors. Call os_note_priority once, from a
 * constructor. */
void os_note_processors(void);
void os_note_priority(void);

/* How many processors the process started with. Until those are noted, it is how many the calling
 * thread may run on. It may be called inside malloc. */
unsigned os_processor_count(void);

/* Whether the calling thread has the processors and the priority that were noted. */
bool os_has_usual_scheduling(void);

/* Gives the calling thread the usual scheduling, as far as the kernel allows. Without privilege, a
 * thread cannot lower its nice value or leave SCHED_IDLE. The usual policy is never a real-time
 * one. Only what differs is set, because hardened services forbid those calls (systemd's
 * @resources). */
void os_take_usual_scheduling(void);

/* True only if the thread belonged to this process and is certainly gone. */
bool os_thread_is_gone(struct os_thread_id id);

/* Waits until the thread is gone, for 2 seconds at most. pthread_join can return before the kernel
 * has finished with a thread. */
void os_await_gone(struct os_thread_id id);

/* Sets the one function that is called as a watched thread ends. */
void os_on_thread_exit(void (*callback)(void *value));

/* Asks for the callback, with `value`, when the calling thread ends. It may never come: the thread
 * may be past its last destructor, or the game may have used up the keys that need no memory. */
void os_watch_thread(void *value);

/* Like os_watch_thread, for callers that are outside malloc and each have their own callback. The
 * caller guards the notice. os_notify_at_thread_exit may allocate, and returns false if it fails. A
 * NULL `value` withdraws the request. */
struct os_exit_notice {
    void (*callback)(void *value);
    unsigned key;
    bool has_key;
};
bool os_notify_at_thread_exit(struct os_exit_notice *notice, void *value);

/* Keeps the calling thread from being cancelled until the enclosing scope ends. */
#define HOLD_OFF_CANCELLATION()                                                                    \
    int cancel_state __attribute__((cleanup(os_allow_cancellation), unused)) =                     \
        os_defer_cancellation()
int os_defer_cancellation(void);
void os_allow_cancellation(const int *earlier_state);

/* Before version 11, gcc has no built-in for this on x86. */
static inline uintptr_t os_thread_pointer(void) {
    uintptr_t pointer;
#if defined(__x86_64__)
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#elif defined(__i386__)
    __asm__("mov %%gs:0, %0" : "=r"(pointer));
#else
    pointer = (uintptr_t)__builtin_thread_pointer();
#endif
    return pointer;
}

/* An address above every frame of the calling thread's stack, in the same mapping. */
uintptr_t os_stack_top(void);

/* Whether the address is on the calling thread's stack. libc allocates to answer. */
bool os_is_on_stack(const void *address);

/* The size of each thread's static TLS, which os_measure_tls sets. The atomic publishes nothing.
 * Measuring takes the loader's lock. */
extern HIDDEN _Atomic size_t os_tls_size;
void os_measure_tls(void);

/* What the kernel has counted for the calling thread. All fields are 0 if the kernel does not count
 * them. */
struct os_usage {
    long page_faults;
    long sleeps;      /* times that it gave up its processor in order to wait */
    long preemptions; /* times that the processor was taken from it */
};

struct os_usage os_thread_usage(void);

/* Visits the process's threads that libc made, without stopping them. It skips `self`, which is the
 * thread whose TLS the caller has. It opens a descriptor, so call it in a helper process. */
void os_each_other_thread(int process, int self,
                          void (*visit)(int id, uintptr_t thread_pointer, void *context),
                          void *context);
