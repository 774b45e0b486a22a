/* Threads: who they are, where their memory lies and when they have ended. There is no lock, and
 * no call changes errno. Only those that say so allocate. */
#pragma once

#include "base/base.h"

struct os_thread_id {
    int process;
    int thread;
};

int os_process_id(void);
struct os_thread_id os_this_thread(void);

/* How many processors the calling thread may run on. */
unsigned os_processor_count(void);

/* True only if the thread belonged to this process and is certainly gone. */
bool os_thread_is_gone(struct os_thread_id id);

/* Sets the one function that is called as a watched thread ends. */
void os_on_thread_exit(void (*callback)(void *value));

/* Asks for the callback, with `value`, when the calling thread ends. It may never come: the thread
 * may be past its last destructor, or the game may have used up the keys that need no memory. */
void os_watch_thread(void *value);

/* The same for callers that are outside malloc, each with a callback of its own. The caller guards
 * the notice. Asking may allocate, and returns false if it fails. A NULL value withdraws it. */
struct os_exit_notice {
    void (*callback)(void *value);
    unsigned key;
    bool has_key;
};
bool os_notify_at_thread_exit(struct os_exit_notice *notice, void *value);

/* An address above every frame of the calling thread's stack, in the same mapping. */
uintptr_t os_stack_top(void);

/* Whether the address is on the calling thread's stack. libc allocates to answer. */
bool os_is_on_stack(const void *address);

/* The static TLS of each thread, as os_measure_tls found it. That takes the loader's lock. */
void os_measure_tls(void);
size_t os_tls_size(void);

/* Where a thread's static TLS and libc's own record of the thread lie. */
struct range os_tls_range(uintptr_t thread_pointer);
