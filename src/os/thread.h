/* Telling when a thread has ended. Nothing here allocates or changes errno. */
#pragma once

#include "os/base.h"

struct os_thread_id {
    int process;
    int thread;
};

struct os_thread_id os_this_thread(void);

/* True only if the thread belonged to this process and is certainly gone. */
bool os_thread_is_gone(struct os_thread_id id);

/* Sets the one function that is called as a watched thread ends. */
void os_on_thread_exit(void (*callback)(void *value));

/* Asks for the callback, with `value`, when the calling thread ends. It may never come: the thread
 * may be past its last destructor, or the game may have used up the keys that need no memory. */
void os_watch_thread(void *value);
