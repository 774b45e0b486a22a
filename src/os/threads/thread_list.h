/* Listing the threads of the process, without stopping them. No state and no lock. */
#pragma once

#include "base/base.h"

/* Visits the threads that libc made, other than `self`, which is the thread whose TLS the caller
 * has. It opens a descriptor, so call it in a helper. */
void os_each_other_thread(int process, int self,
                          void (*visit)(int id, uintptr_t thread_pointer, void *context),
                          void *context);
